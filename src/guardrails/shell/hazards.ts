import { byName, type Invocation, splitWords } from "./effects.ts";
import type { Hazard } from "./types.ts";

export const NETWORK: Hazard = { risk: "high", why: "uses the network", needs: "network" };
export const WRITES_DEVICE: Hazard = { risk: "critical", why: "writes to a device", needs: "host" };
const PUBLISHES: Hazard = { risk: "high", why: "changes a published package", needs: "network" };

const onHost = (risk: Hazard["risk"], why: string): Hazard => ({ risk, why, needs: "host" });

/** Programs that are hazardous whatever their arguments. */
const ALWAYS = byName<Hazard>({
  "sudo sudoedit su doas pkexec run0 runuser": {
    ...onHost("critical", "runs with another user's privileges"),
    instead: "Install what you need into the project or /tmp, with its package manager",
  },
  "mkfs mke2fs mkswap fdisk sfdisk gdisk parted wipefs blkdiscard diskutil": onHost("critical", "can erase a disk"),
  "shutdown reboot halt poweroff": onHost("critical", "shuts the machine down"),
  "passwd chpasswd useradd userdel usermod visudo": onHost("critical", "changes user accounts"),
  "mount umount chroot nsenter modprobe insmod iptables nft": onHost("critical", "reconfigures the system"),
  "docker docker-compose podman nerdctl": onHost("high", "controls containers on the host"),
  "systemctl service launchctl systemd-run": onHost("high", "controls the host's services"),
  "crontab at": onHost("high", "manages jobs that run later, outside this session"),
  "gh glab sftp ftp telnet socat ping dig nslookup http https aria2c": NETWORK,
  "aws gcloud az kubectl helm": { ...NETWORK, why: "acts on remote infrastructure" },
});

/** The subcommands with which a package tool changes a registry. */
const PUBLISHING = byName<string[]>({
  "npm pnpm yarn bun": splitWords("publish unpublish deprecate"),
  cargo: splitWords("publish yank"),
  "uv poetry flit hatch deno": ["publish"],
  twine: ["upload"],
  gem: splitWords("push yank"),
});

export const mayPublish = (name: string): boolean => PUBLISHING.has(name);

export function findHazards({ name, args }: Invocation): Hazard[] {
  const always = ALWAYS.get(name.startsWith("mkfs.") ? "mkfs" : name);
  if (always) return [always];
  // Flags with values may come before the subcommand, but what follows `run` is the project's own.
  const values = args.map((arg) => arg.value);
  const verb = values.find((value) => value === "run" || value === "test" || PUBLISHING.get(name)?.includes(value));
  return verb && PUBLISHING.get(name)?.includes(verb) ? [PUBLISHES] : [];
}

/** A use of the network, with its hosts if there are any and all are known. */
export function reaches(hosts: (string | undefined)[], hazard = NETWORK): Hazard {
  const known = hosts.filter((host) => host !== undefined).map((host) => host.toLowerCase());
  return known.length > 0 && known.length === hosts.length ? { ...hazard, hosts: [...new Set(known)] } : hazard;
}
