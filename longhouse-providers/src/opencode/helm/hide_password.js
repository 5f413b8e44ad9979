// An OpenCode plugin that takes the server's password out of its environment, once the server has read it.
import { writeFileSync } from "node:fs"

const NAME = "OPENCODE_SERVER_PASSWORD"

// The variables that a process started with stay in its memory, where `ps` and /proc read them.
async function overwriteOriginal() {
  const { dlopen, toArrayBuffer } = await import("bun:ffi")
  const library = process.platform === "darwin" ? "libSystem.B.dylib" : "libc.so.6"
  const { symbols } = dlopen(library, {
    getenv: { args: ["ptr"], returns: "ptr" },
    strlen: { args: ["ptr"], returns: "u32" },
  })
  const value = symbols.getenv(Buffer.from(`${NAME}\0`))
  if (value) Buffer.from(toArrayBuffer(value, 0, symbols.strlen(value))).fill("x")
}

export const HidePassword = async () => {
  if (process.env[NAME] !== undefined) {
    // A build without `bun:ffi` still hands the password to no child.
    await overwriteOriginal().catch(() => {})
    delete process.env[NAME]
    // This names a variable that was meant only for the server's start.
    delete process.env[process.env.LONGHOUSE_UNSET]
    delete process.env.LONGHOUSE_UNSET
    writeFileSync(new URL("password-hidden", import.meta.url), "")
  }
  return {}
}
