/** Reads an English question's grammar, which a small model cannot be trusted to do. */
import nlp from "compromise/two";
import { contentWordsOf } from "./keywords.ts";

export interface ParsedQuestion {
  /** The thing that the question takes for granted, such as "red mug". If it was never seen, nothing can be answered. */
  subject: string | undefined;
  /** Every thing that it names, in order. What it counts comes first. */
  things: string[];
  /** Set to the thing sought, if it asks where that is now. */
  whereIs: string | undefined;
  /** The question's words that could describe a picture. */
  topic: string;
  /** Which sighting it is about. "Where is" means the latest. */
  sighting: "first" | "latest" | "any";
  /** Set if it asks what happened just before or just after its topic. */
  step: "before" | "after" | undefined;
  asksForTime: boolean;
}

interface Term {
  word: string;
  is(tag: string): boolean;
}

/** Words for a kind of answer, an order or a direction: they never name something to look for. */
const ABSTRACT_WORDS: ReadonlySet<string> = new Set(
  `thing things something anything object objects item items one ones someone anyone
  colour colours color colors shape size kind type sort brand name number amount many much total
  way side left right middle nearest closest farthest furthest opposite
  end start beginning time times moment today yesterday tonight morning afternoon evening
  first second third last next latest earliest currently see saw seen doing happen happened happening`.split(
    /\s+/,
  ),
);

const DETERMINER: RegExp = /^(?:the|an?|any|my|our|your|his|her|their)$/;

export function parseQuestion(question: string): ParsedQuestion {
  const terms = termsOf(question);
  const text = ` ${terms.map((term) => term.word).join(" ")} `;
  const step = /^ (?:what|who|where did \w+ go)\b.*? (before|after) /.exec(
    text,
  )?.[1] as ParsedQuestion["step"];
  const asksForPlace = /^ where /.test(text) && !/ (?:from|when|while|before|after) /.test(text);
  const asksForTime = /^ (?:when|(?:at )?what time) /.test(text);
  const latest =
    asksForPlace || asksForTime || / (?:last|latest|now|currently|in the end) /.test(text) ? "latest" : "any";
  const topic = contentWordsOf(question).filter((word) => !ABSTRACT_WORDS.has(word));
  // What comes before the question word only sets the scene.
  const start = terms.findIndex((term) => term.is("QuestionWord"));
  const things = [...thingsOf(terms.slice(Math.max(0, start)))];
  const [thing] = things;
  const many = terms.findIndex(({ word }, place) => word === "many" && terms[place - 1]?.word === "how");
  const counted = many < 0 ? undefined : nounPhraseAt(terms.slice(many + 1), false);
  return {
    subject: thing?.whole,
    things: [
      ...(counted ? [withItsWhole(counted.text, terms.slice(many + 1 + counted.termCount))] : []),
      ...things.map(({ whole }) => whole),
    ],
    whereIs: asksForPlace ? thing?.part : undefined,
    topic: topic.join(" "),
    sighting: / (?:first(?! aid)|earliest) /.test(text) ? "first" : latest,
    step,
    asksForTime,
  };
}

/** For a question that only asks where a named thing is. Every word of the name counts. */
export function parseLookup(question: string): ParsedQuestion {
  const parsed = parseQuestion(question);
  const topic = contentWordsOf(question).join(" ");
  const isWhole = parsed.whereIs !== undefined && topic.startsWith(contentWordsOf(parsed.whereIs).join(" "));
  const name = isWhole ? {} : { subject: topic, things: [topic], whereIs: topic };
  return { ...parsed, ...name, topic, sighting: "latest", step: undefined };
}

function termsOf(question: string): Term[] {
  const sentences: { terms: { normal: string; implicit?: string; tags: string[] }[] }[] =
    nlp(question).json();
  return sentences.flatMap(({ terms }) =>
    terms.map(({ normal, implicit, tags }) => ({
      word: implicit || normal,
      is: (tag: string): boolean => tags.includes(tag),
    })),
  );
}

/** The noun phrases, but for the one who acts, as in "did the courier leave", and what is asked for. */
function* thingsOf(terms: readonly Term[]): Generator<{ part: string; whole: string }> {
  for (const [place, term] of terms.entries()) {
    const opensPhrase = DETERMINER.test(term.word);
    const isActor =
      /^(?:did|do|does|has|have|had)$/.test(terms[place - 1]?.word ?? "") && !terms[place - 2]?.is("Pronoun");
    const isBareNoun = place === terms.length - 1 && term.is("Noun") && terms[place - 1]?.is("Copula");
    if (isActor || !(opensPhrase || isBareNoun)) continue;
    const followsVerb = terms
      .slice(0, place)
      .some((earlier) => earlier.is("Verb") && !/^(?:did|do|does)$/.test(earlier.word));
    const rest = terms.slice(isBareNoun ? place : place + 1);
    const phrase = nounPhraseAt(rest, followsVerb);
    if (phrase) yield { part: phrase.text, whole: withItsWhole(phrase.text, rest.slice(phrase.termCount)) };
  }
}

/** A part is hard to see by itself: "the lid of the kettle" was seen if the kettle was. */
function withItsWhole(part: string, [link, ...rest]: readonly Term[]): string {
  if (link?.word !== "of" && link?.word !== "on") return part;
  const isDefinite = DETERMINER.test(rest[0]?.word ?? "");
  const whole = nounPhraseAt(isDefinite ? rest.slice(1) : rest, false)?.text;
  if (!whole) return part;
  return link.word === "of" && isDefinite ? whole : `${part} ${link.word} ${whole}`;
}

function nounPhraseAt(
  terms: readonly Term[],
  followsVerb: boolean,
): { text: string; termCount: number } | undefined {
  const words: string[] = [];
  let headCount = 0;
  let termCount = 0;
  for (const [place, term] of terms.entries()) {
    if (ABSTRACT_WORDS.has(term.word) && headCount > 0) break;
    // Once the clause has had its verb, a word such as "brush" or "stand" is more of the noun.
    const isMistaggedNoun =
      followsVerb && term.is("Infinitive") && !term.is("Particle") && contentWordsOf(term.word).length > 0;
    const isNoun = (term.is("Noun") && !term.is("Pronoun")) || isMistaggedNoun;
    const isModifier =
      headCount === 0 && ["Adjective", "Value", "Gerund", "Participle", "PastTense"].some(term.is);
    if (!isNoun && !isModifier) break;
    if (ABSTRACT_WORDS.has(term.word) && isNoun) return undefined;
    if (!ABSTRACT_WORDS.has(term.word)) words.push(term.word);
    if (isNoun) [headCount, termCount] = [words.length, place + 1];
  }
  return headCount > 0 ? { text: words.slice(0, headCount).join(" "), termCount } : undefined;
}
