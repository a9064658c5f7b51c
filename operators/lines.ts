/** A timed piece of text that is bound to an event. */
export interface Line {
  /** A description is a model's account of the keyframes. The others were heard, imported or noted. */
  kind: "description" | "caption" | "speech" | "note";
  startMs: number;
  /** It is not known before this. */
  endMs: number;
  speaker: string | null;
  text: string;
}

export const MAX_LINE_CHARS: number = 2000;
export const MAX_EVENT_LINES: number = 256;

export function lineText({ speaker, text }: Pick<Line, "speaker" | "text">): string {
  return speaker === null ? text : `${speaker}: ${text}`;
}

export function isTold({ kind }: Pick<Line, "kind">): boolean {
  return kind !== "description";
}
