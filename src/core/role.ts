import type { Part } from "./messages.ts";
import type { Purpose } from "./model.ts";
import type { Options } from "./options.ts";

/** Which part an agent plays. */
export interface Role {
  purpose: Purpose;
  /** 0 for the session's own agent. */
  depth: number;
  /** Added to its system prompt. */
  prompt?: string;
  /** The names of its tools, which may hold `*`. Absent means all. */
  tools?: string[];
  /** Taken away from those. */
  withoutTools?: string[];
  /** The kind of sub-agent that it is, for one that `delegate` started. */
  name?: string;
  readOnly?: boolean;
  /** What would ask is refused, as in an unattended run. */
  cannotAsk?: boolean;
  /** The most steps that it may take, however much of the budget is left. */
  maxSteps?: number;
  /** It has no tool that this one lacks. */
  parent?: Role;
}

/** What a sub-agent is opened for. */
export interface Assignment {
  /** Names its journal, so that it is found again after a pause or a crash. */
  id: string;
  /** The parent's call that it works for. */
  call: string;
  /** Names it for a person. */
  label: string;
  role: Role;
  options?: Partial<Options>;
}

export interface ShareRequest {
  /** Among how many sub-agents, this one included, the spare budget is divided. */
  ways: number;
  /** Whether the parent has to make a request of its own afterwards. */
  reserves: boolean;
  /** The steps that it took for earlier tasks, which its own limit does not count. */
  earlierSteps?: number;
}

export interface SubAgentRun {
  /** All that it has been asked so far. The last is sent unless its journal has it already. */
  prompts: string[];
  /** They go with the first prompt. */
  images?: Part[];
  share: ShareRequest;
}

export const SUB_AGENT_PROMPT = `# Your part
You are a sub-agent. Another agent gave you one task, and sees nothing of your work but your last message. Nobody can answer questions. Unless the task asks for another form, end with three short parts: Conclusions; Evidence, as path:line references and the commands that you ran; Open questions.`;
