const NEWLINE: number = 0x0a;

/** Unlike readline, it holds at most `maxBytes` of a line, and leaves decoding to the caller. */
export async function* linesOf(input: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer> {
  let line: Buffer = Buffer.alloc(0);
  const grow = (part: Buffer): Buffer =>
    Buffer.concat([line, part], Math.min(line.length + part.length, maxBytes));
  for await (const chunk of input) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield grow(chunk.subarray(start, end));
      line = Buffer.alloc(0);
      start = end + 1;
    }
    line = grow(chunk.subarray(start));
  }
  if (line.length > 0) yield line;
}
