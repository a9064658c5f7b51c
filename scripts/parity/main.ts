/** Usage: npm run parity -- REFERENCE.json [PRECISION]. Prints how close the graphs come to PyTorch. */
import { loadConfig } from "../../pipeline/config/load.ts";
import { createLog } from "../../pipeline/log.ts";
import { measureParity } from "./compare.ts";

const [referencePath, precision] = process.argv.slice(2);
if (!referencePath) throw new Error("expected the file that scripts/parity/reference.py wrote");
const config = loadConfig(
  undefined,
  [{ key: "models.precision", flag: "PRECISION", text: precision }],
  process.env,
);
console.log(await measureParity(referencePath, config.models, createLog(config.logLevel, false)));
