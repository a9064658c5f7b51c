/** The text memory, a baseline after Lando et al.: no retrieval and no pictures. A reasoner reads the log. */
import { indexOfMax } from "../maths.ts";
import type { LogEntry } from "../memory.ts";
import { MIN_PRESENCE } from "./check-subject.ts";
import { chooseInSteps } from "./choose.ts";
import { keywordsOf } from "./keywords.ts";
import { reasonRemotely } from "./reason.ts";
import { quoting, writeBriefly } from "./speak.ts";
import type { Plan } from "./understand.ts";
import { type Draft, type Grounds, notSeen, type Reading, verdictOn } from "./verdict.ts";
import type { AnswerContext } from "./witness.ts";

/** What the built-in model's context holds beside a question. A longer log loses its oldest entries. */
const BUILT_IN_LOG_CHARS: number = 4000;

export async function* answerFromLog(
  context: AnswerContext,
  plan: Plan,
  leftMs: () => number,
): AsyncGenerator<Draft> {
  const { memory, models, reasoner } = context;
  const { timeless, choices, parsed } = plan;
  const log = [...memory.log(plan, plan.untilMs)];
  const draftOf = (entries: readonly LogEntry[], reading: Reading, partial: boolean): Draft => ({
    verdict:
      reading.answer === ""
        ? notSeen(reading.confidence)
        : verdictOn(groundsIn(context, plan, entries, reading.answer), reading),
    partial,
  });
  const remote =
    log.length > 0 &&
    reasoner &&
    (await reasonRemotely(reasoner, plan, { notes: log, facts: [], pictures: [] }, leftMs()));
  if (remote) return yield draftOf(log, remote, false);

  const read: LogEntry[] = [];
  let chars = 0;
  for (const entry of log) {
    chars += entry.text.length + 1;
    if (chars > BUILT_IN_LOG_CHARS && read.length > 0) break;
    read.push(entry);
  }
  const subject = keywordsOf(parsed.subject ?? "");
  const words = new Set(read.flatMap(({ text }) => keywordsOf(text)));
  const presence =
    subject.length === 0 ? 1 : subject.filter((word) => words.has(word)).length / subject.length;
  if (read.length === 0 || presence < MIN_PRESENCE) return yield { verdict: notSeen(0.5), partial: false };

  const shown = [
    `My notes, in time order:\n${read
      .map(({ text }) => text.slice(0, BUILT_IN_LOG_CHARS))
      .reverse()
      .join("\n")}\n\n`,
  ];
  let last = quoting(bestEntry(read, timeless).text, choices);
  yield draftOf(read, last, true);
  if (choices) {
    for await (last of chooseInSteps(models, shown, timeless, choices)) yield draftOf(read, last, true);
    return yield draftOf(read, last, false);
  }
  const written = await writeBriefly(
    models,
    { parts: [...shown, `${timeless}\nGive a very brief answer.`] },
    leftMs,
  );
  yield draftOf(read, written?.reading ?? last, written?.partial ?? false);
}

/** Of equals, the newest. */
function bestEntry(entries: readonly LogEntry[], text: string): LogEntry {
  const wanted = new Set(keywordsOf(text));
  return entries[
    indexOfMax(entries.map((entry) => keywordsOf(entry.text).filter((word) => wanted.has(word)).length))
  ] as LogEntry;
}

/** The method gives no evidence, so this is the clip whose entry is most like the question and its answer. */
function groundsIn(
  { memory }: AnswerContext,
  plan: Plan,
  entries: readonly LogEntry[],
  answer: string,
): Grounds {
  const { startMs, endMs } = bestEntry(entries, `${plan.timeless} ${answer}`);
  const events = [...memory.eventsIn({ fromMs: startMs, toMs: Math.max(startMs, endMs - 1) })];
  return { evidence: events.flatMap(({ id }) => memory.event(id, plan.untilMs) ?? []), lastSeenMs: endMs };
}
