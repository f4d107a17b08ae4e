// The reply of api/view. Go writes an empty list as null.

interface View {
  program: string; time: string; uptime: number; loop: string; report: RuntimeReport;
  charts: { time: number[] | null } & Record<"step" | "shares" | "copies" | "held" | "watts", Series[] | null>;
}
interface Series { name: string; values: (number | null)[] }
interface RuntimeReport {
  devices: Device[]; loops: Loop[] | null; tasks?: Queue[]; kernels?: Kernel[];
  sections?: Record<string, any>; closed?: boolean;
}
interface Device {
  id: string; name?: string; used: boolean; reason?: string;
  memory: number; held: number; uploaded: number; downloaded: number;
}
interface Loop {
  name: string; steps: number; seconds: number; step_seconds: number;
  devices: { id: string; share: number; reason?: string }[] | null; tuning?: Tuner[]; outcome?: Outcome;
}
interface Outcome { objective: string; slowdown_percent: number; saving_percent: number }
interface Tuner {
  id: string; device?: string; size?: number; phase: string; trials: number; gain: number; error?: string;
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
interface Joules { name: string; joules: number | null; seconds?: number; reason?: string }
interface Steering { set?: Record<string, string>; release?: string[]; pause?: string[]; resume?: string[]; restart?: string[] }
