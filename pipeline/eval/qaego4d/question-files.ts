import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { InputError } from "../../errors.ts";
import type { Question, QuestionFile } from "../question-file.ts";
import type { Annotation } from "./annotation-file.ts";

const MAX_NAMED_VIDEOS: number = 5;

/** One for each video, whose stream is that video's full path. Throws unless every video is there. */
export function questionFilesOf(annotations: readonly Annotation[], dataFolder: string): QuestionFile[] {
  const files = new Map<string, QuestionFile>();
  const missing = new Set<string>();
  for (const annotation of annotations) {
    const { videoId, videoPath = `${videoId}.mp4` } = annotation;
    // A path in the annotations starts from its authors' checkout, whose folders the user may not have copied.
    const video = [videoPath, basename(videoPath), `${videoId}.mp4`]
      .map((name) => resolve(dataFolder, name))
      .find(existsSync);
    if (!video) {
      missing.add(videoPath);
      continue;
    }
    const file = files.get(video) ?? { name: videoId, labelled: "QAEgo4D", stream: [video], questions: [] };
    file.questions.push(questionOf(annotation, video));
    files.set(video, file);
  }
  if (missing.size === 0) return [...files.values()];
  const names =
    [...missing].slice(0, MAX_NAMED_VIDEOS).join(", ") + (missing.size > MAX_NAMED_VIDEOS ? ", …" : "");
  throw new InputError(
    `${dataFolder} lacks ${missing.size} of ${missing.size + files.size} videos: ${names}`,
  );
}

function questionOf({ id, question, choices, answer, windowsS }: Annotation, file: string): Question {
  const evidence = windowsS.map((window) => ({
    file,
    startS: Math.max(0, Math.min(...window)),
    endS: Math.max(0, ...window),
  }));
  return { id, dimension: "other", question, choices, answer, accept: [], evidence, validUntil: null };
}
