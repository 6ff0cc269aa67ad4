export interface PathUse {
  /** Absolute, with links and `..` not resolved. */
  path: string;
  /** `read` is content, `list` only names or metadata, and `search` the content of everything under a folder. */
  access: "read" | "list" | "search" | "write" | "delete";
  redirect: boolean;
}

export interface Hazard {
  risk: "high" | "critical";
  /** Completes "It …", as in "discards uncommitted work". */
  why: string;
  /** What a sandbox does not offer: the network, or the host's privileges, sockets or processes. */
  needs?: "network" | "host";
  /** Every host that it names, when all are known. */
  hosts?: string[];
  /** It harms only files in the workspace: those that the command names, those of them that git tracks, or any. */
  destroys?: "named" | "tracked" | "any";
  /** It is critical, yet a part of daily work with a safeguard of its own. */
  routine?: boolean;
  /** What a model can do instead. */
  instead?: string;
}

/** One simple command. */
export interface CommandPart {
  /**
   * What an allow rule must match: the words unquoted, without redirects and past harmless wrappers.
   * Whatever changes what runs stays in. Empty for a bare redirect or assignment.
   */
  text: string;
  /** What a deny rule is tried on: as written, after each wrapper, and by the program's base name. */
  spellings: string[];
  /** The same word by word, for a deny rule to find its words among others. */
  argvs?: string[][];
  /** The program, every flag and every path are known, and it changes and runs nothing. Redirects are in `paths`. */
  readOnly: boolean;
  /** It makes, copies, moves, edits or deletes the files that it names, and does nothing else. */
  editsOnly?: boolean;
  paths: PathUse[];
  hazards: Hazard[];
  /** The words of `text`, when all are known. */
  words?: string[];
  /** Every folder that it may run in, when they are known. */
  folders?: string[];
  /** For an HTTP client that obeys a proxy: the hosts that can be made out. It may want others. */
  webHosts?: string[];
  /** A narrow pattern to offer for "always allow". Absent when none is safe. */
  rule?: string;
  /** A wider one, which is safe to offer only for the sandbox, since nothing is known of the other arguments. */
  wideRule?: string;
}

export interface Analysis {
  parts: CommandPart[];
  /** Why some of what would run cannot be seen. Completes "It …". */
  opaque?: string;
}

/** Every folder that the shell may be in. When it is `lost` it may be in any other too. */
export interface WorkingFolders {
  folders: string[];
  lost: boolean;
}

export type Access = PathUse["access"];

/** `path` is absent when it is decided at run time. */
export interface Use {
  path?: string;
  access: Access;
}
