// The replies of api/view and api/end. Go writes an empty list as null.

interface View {
  program: string; time: string; uptime: number; age: number; ended?: string; loop: string; report: RuntimeReport; charts: Charts;
}
interface FinalView extends View { recent: Record<string, Charts>; whole: Record<string, Charts> }
type Charts = { time: number[] | null } & Record<"step" | "shares" | "copies" | "held" | "watts", Series[] | null>;
interface Series { name: string; values: (number | null)[] }
interface RuntimeReport {
  devices: Device[]; loops: Loop[] | null; tasks?: Queue[]; kernels?: Kernel[];
  sections?: Record<string, any>; closed?: boolean;
}
interface Device {
  id: string; name?: string; used: boolean; reason?: string;
  memory: number; held: number; uploaded: number; downloaded: number;
  ceilings?: { memory_gb_per_s?: number; cache_gb_per_s?: number; float32_gflop_per_s?: number; float64_gflop_per_s?: number };
}
interface Timed {
  name: string; time_share: number; step_seconds: number; limit?: string; rough?: boolean;
  gb_per_s?: number; gflop_per_s?: number; of_memory?: number; of_cache?: number; of_arithmetic?: number;
}
interface Call extends Timed { count: number }
interface Loop extends Timed {
  steps: number; seconds: number; idle_seconds: number; error?: string; calls?: Call[]; advice?: string[];
  ordered?: { kernel: string; way: string; why: string }[];
  devices: { id: string; share: number; reason?: string }[] | null; tuning?: Tuner[]; outcome?: Outcome;
}
interface Outcome { objective: string; slowdown_percent: number; saving_percent: number }
interface Tuner {
  id: string; device?: string; size?: number; phase: string; trials: number; gain: number; gain_note?: string; error?: string;
  best: Record<string, string>; params: Param[] | null; outcome?: Outcome;
  history?: { iteration: number; values: string[]; cost: number; failed?: boolean }[];
}
interface Param { name: string; values: string; choices?: string[]; value: string; pinned: boolean; source: string }
interface Queue { name: string; pending: number; done: number; failed: number; skipped: number; devices: Record<string, number> }
interface Kernel { name: string; running: Record<string, string>; dropped?: string[] }
interface Job {
  name: string; tasks: number; done: number; workers: number; priority: number;
  deadline?: string; finish?: string; late: boolean; finished: boolean; error?: string;
}
interface PoolWorker { name: string; state: string; job?: string; kind?: string; speed: number; done: number }
interface Joules { name: string; joules: number | null; seconds?: number; reason?: string }
interface Steering { set?: Record<string, string>; release?: string[]; pause?: string[]; resume?: string[]; restart?: string[] }
