// The wheel of host 0.2.1rc2 lacks two files that the host needs. This file, loaded through NODE_OPTIONS, makes up for
// them. It is for the test harness alone: no bundle holds it.

const Module = require('node:module')

const PICKER = '@deepseek-ai/dsh-host-directory-picker'
const WEB_PACKAGES = 'file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules'

/** The web profile imports the picker from a place where the wheel has no copy. Another package has one. */
function findPicker(specifier, context, nextResolve) {
  if (specifier !== PICKER) return nextResolve(specifier, context)
  return { shortCircuit: true, url: `${WEB_PACKAGES}/${PICKER}-browse/node_modules/${PICKER}/lib/index.js` }
}

/** An upgraded log is checked by a worker whose script is missing, so the same check runs without the worker. */
function checkLogsInThread(url, context, nextLoad) {
  const module = nextLoad(url, context)
  if (!url.endsWith('/dsh-session-persistence-jsonl/lib/index.js')) return module
  const source = String(module.source).replace(
    /(?<=verifyCurrentFile: )verifyCurrentGenerationInWorker/,
    '(...given) => verifyCurrentGeneration(...given.slice(0, 4), defaultFileSystem, given[4])',
  )
  return { ...module, source }
}

// NODE_OPTIONS also reaches pnpm and the language servers.
if (process.execPath.includes('deepseek-harness-sdk-runtime')) {
  const { registerHooks } = Module
  registerHooks({ resolve: findPicker })
  // The hook that was registered last runs first, and the wheel's own hooks pass nothing on.
  Module.registerHooks = hooks => {
    const registration = registerHooks(hooks)
    registerHooks({ load: checkLogsInThread })
    return registration
  }
}
