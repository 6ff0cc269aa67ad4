import { type Field, invalid, items, members, unique, warn } from "../json.ts";
import { folded, nearMiss } from "./spelling.ts";

/** Gives a field's meaning, taking any spelling that has only one, or throws a `UsageError` that points at it. */
export type Reader<Value> = (field: Field) => Value;

export function text(field: Field): string {
  const { value } = field.node;
  if (typeof value !== "string") throw invalid(field, "must be text. Write it in double quotes.");
  if (!value.trim()) throw invalid(field, "is empty. Give it a value, or remove it.");
  return value.trim();
}

export function flag(field: Field): boolean {
  const word = folded(String(field.node.value));
  if (word !== "true" && word !== "false") throw invalid(field, "must be true or false.");
  return word === "true";
}

/** `wanted` says in words what `fits` accepts. */
export function number(wanted: string, fits: (value: number) => boolean): Reader<number> {
  return (field) => {
    const written = String(field.node.value).trim();
    const value = /^\d+(\.\d+)?(e[+-]?\d+)?$/i.test(written) ? Number(written) : Number.NaN;
    if (!Number.isFinite(value) || !fits(value)) throw invalid(field, `must be ${wanted}.`);
    return value;
  };
}

export function choice<const Word extends string>(words: readonly Word[]): Reader<Word> {
  return (field) => {
    const word = words.find((each) => folded(each) === folded(String(field.node.value)));
    if (word === undefined) throw invalid(field, `must be one of ${words.join(", ")}.`);
    return word;
  };
}

export function list<Item>(item: Reader<Item>): Reader<Item[]> {
  return (field) => items(field).map(item);
}

/** An object whose keys are the user's own words, such as model ids. */
export function table<Value>(value: Reader<Value>): Reader<Record<string, Value>> {
  return (field) => Object.fromEntries([...unique(members(field))].map(([key, member]) => [key, value(member)]));
}

/** An object with known keys, which the file spells in snake_case. A key that is null counts as left out. */
export function object<Shape>(shape: { [Key in keyof Shape]: Reader<Shape[Key]> }): Reader<Partial<Shape>> {
  const keys = Object.keys(shape) as (keyof Shape & string)[];
  return (field) => {
    const known = members(field).flatMap(([written, member]): [string, Field][] => {
      const key = keys.find((each) => folded(each) === folded(written));
      if (key === undefined) reportUnknown(written, member, keys.map(snakeCase));
      return key === undefined || member.node.type === "null" ? [] : [[key, member]];
    });
    const values = [...unique(known)].map(([key, member]) => [key, shape[key as keyof Shape](member)]);
    return Object.fromEntries(values.filter(([, value]) => value !== undefined));
  };
}

export function required<Value>(field: Field, key: string, value: Value | undefined): Value {
  if (value === undefined) throw invalid(field, `has no "${key}". Add one.`);
  return value;
}

/** A slip of the pen would quietly lose a setting. Any other key may belong to a newer release. */
function reportUnknown(key: string, field: Field, known: string[]): void {
  if (key === "$schema") return;
  const meant = nearMiss(key, known);
  if (meant) throw invalid(field, `is not a setting. Did you mean "${meant}"?`);
  warn(field, `is not a setting and is ignored. The keys here are ${known.join(", ")}.`);
}

export const snakeCase = (key: string): string => key.replace(/[A-Z]/g, "_$&").toLowerCase();

export function url(field: Field): string {
  const address = text(field);
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return address;
  throw invalid(field, "must be an address that starts with http:// or https://.");
}
