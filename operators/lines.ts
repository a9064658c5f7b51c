export interface Line {
  kind: "caption" | "speech" | "note";
  /** Wall time, in whole milliseconds. */
  startMs: number;
  endMs: number;
  speaker: string | null;
  text: string;
}

export const MAX_LINE_CHARS: number = 2000;
export const MAX_EVENT_LINES: number = 256;
