export interface Finding {
  status: "ok" | "warning" | "fault";
  /** For all but `ok`, it says how to mend it. */
  detail: string;
  /** One line for each thing that `detail` counts. */
  items?: string[];
}

export const finding = (warnings: string[], detail: string, items: string[] = []): Finding => ({
  status: warnings.length ? "warning" : "ok",
  detail: warnings.join(" ") || detail,
  items: items.length ? items : undefined,
});
