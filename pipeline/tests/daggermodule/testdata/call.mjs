// Introspects the module and calls its functions as Dagger's runtime does, with the SDK's own code.
// It reads a list of calls, each a chain of functions, and prints the module's functions and each call's result.
import fs from "node:fs"
import { connection } from "@dagger.io/dagger"

const sdk = (path) => import(`./node_modules/@dagger.io/dagger/dist/src/module/${path}.js`)
const [{ scan }, { invoke }, { Executor }] = await Promise.all(["introspector/index", "entrypoint/invoke", "executor"].map(sdk))

const module = await scan([`${process.cwd()}/src/index.ts`], process.argv[2], false)
const executor = new Executor([await import("./js/index.js")], module)
const main = module.objects[module.name]

const functions = {}
for (const [name, f] of [["", main._constructor], ...Object.entries(main.methods)]) {
  const args = Object.values(f.arguments).map((a) => ({ name: a.name, type: a.type.name ?? a.type.kind, ignore: a.ignore }))
  functions[name] = { cache: f.cache, description: f.description, args }
}

const results = []
await connection(async () => {
  for (const chain of JSON.parse(fs.readFileSync(0, "utf8"))) {
    await fetch(`http://127.0.0.1:${process.env.DAGGER_SESSION_PORT}/next`, { method: "POST" })
    try {
      let value = {}
      for (const { name, args } of chain) {
        value = await invoke(executor, module, { parentName: module.name, fnName: name, parentArgs: value, fnArgs: args })
      }
      results.push({ value })
    } catch (error) {
      results.push({ error: error.message })
    }
  }
})
fs.writeFileSync("answer.json", JSON.stringify({ functions, results }))
