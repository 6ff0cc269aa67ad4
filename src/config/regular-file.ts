import fs from "node:fs";
import { errorCode, errorMessage, UsageError } from "../core/errors.ts";
import { formatBytes } from "../lib/text/format.ts";

export interface FileStart {
  bytes: Buffer;
  /** Of the whole file. */
  size: number;
}

/** The first `limit` bytes of a file, or undefined if there is none. A pipe or a device is never opened. */
export const readStart = (file: string, limit: number): FileStart | undefined =>
  read(file, (size) => Math.min(size, limit));

function read(file: string, wanted: (size: number) => number): FileStart | undefined {
  let fd: number | undefined;
  try {
    const stats = fs.statSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error("it is not a regular file");
    // Non-blocking, in case a pipe has just taken the file's place.
    fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    // Another process may have replaced the file since, with a longer one.
    const { size } = fs.fstatSync(fd);
    const buffer = Buffer.alloc(wanted(size));
    return { bytes: buffer.subarray(0, fs.readSync(fd, buffer)), size };
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
    throw new UsageError(`Cannot read ${file}: ${errorMessage(error)}. Put a readable file there, or remove it.`);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** A whole file, or undefined if there is none. One that is larger than `limit` is refused unread. */
export function readWhole(file: string, limit: number): Buffer | undefined {
  const start = read(file, (size) => (size > limit ? 0 : size));
  if (start && start.size > limit) {
    throw new UsageError(`Cannot read ${file}: it is larger than ${formatBytes(limit)}. Shorten it, or remove it.`);
  }
  return start?.bytes;
}
