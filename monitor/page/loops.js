// The row of loops, from which one is chosen to be shown in detail.

import { colourOf, copyOf, fill, find, keyed, stretch, write } from "./dom.js";
import * as format from "./format.js";

/** A tuner with no loop stands as one. @param {Loop | undefined} loop */
export const stepOf = loop => loop && !loop.devices ? "iteration" : "step";

/** @param {(name: string) => void} choose @returns {(view: View) => void} */
export function loopCards(choose) {
  /** @type {View} */
  let view;
  const show = keyed(find("#loops"), (/** @type {Loop} */ loop) => loop.name, ({ name }) => {
    const element = copyOf("loop");
    write(find(".name", element), name);
    element.onclick = () => choose(name);
    return {
      element,
      update(loop) {
        const step = stepOf(loop), sharing = (loop.devices?.length ?? 0) > 1 ? loop.devices ?? [] : [];
        const resting = !view.ended && loop.idle_seconds > Math.max(3, 3 * loop.step_seconds);
        element.ariaPressed = String(name === view.loop);
        write(find(".pace", element), loop.step_seconds ? format.seconds(loop.step_seconds) : "");
        write(find(".unit", element), loop.step_seconds ? `per ${step}, latest` : "");
        write(find(".totals", element), [
          loop.seconds ? `${format.counted(loop.steps, step)} in ${format.duration(loop.seconds)}` : `no ${step} has ended`,
          loop.time_share && loop.time_share < 1 && format.percent(loop.time_share) + " of all loops",
          resting && `last ${step} ${format.duration(Math.round(loop.idle_seconds))} ago`,
          loop.advice && format.counted(loop.advice.length, "tip"),
        ].filter(Boolean).join(" · "));
        fill(find(".bar", element), sharing.map(d => stretch(d.share, colourOf(d.id), `${d.id}: ${format.percent(d.share)}`)));
      },
    };
  });
  return latest => {
    view = latest;
    show(view.report.loops ?? []);
  };
}
