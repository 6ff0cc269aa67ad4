const toWords = (text: string): string =>
  ` ${
    text
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join(" ") ?? ""
  } `;

/** Whether the text is one or more whole clauses of a prompt that asks to remember. A part of one could lose a "never". */
export function isDictated(text: string, prompt: string): boolean {
  const [, asked] = /\bremember\b(?: that| to)?(.{1,2000})/is.exec(prompt) ?? [];
  const clauses = (asked ?? "")
    .split(/[,;:.!?](?=\s|$)(?: and\b)?|\n/)
    .map(toWords)
    .filter((clause) => clause.trim());
  const wanted = toWords(text);
  return clauses.some((_, from) => {
    let joined = " ";
    return clauses.slice(from, from + 20).some((clause) => {
      joined += clause.slice(1);
      return joined.replaceAll(" and ", " ") === wanted.replaceAll(" and ", " ");
    });
  });
}
