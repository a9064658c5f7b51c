/** Usage: npm run parity -- REFERENCE.json [PRECISION]. Prints how close the graphs come to PyTorch. */
import { readFileSync } from "node:fs";
import { loadConfig } from "../../pipeline/config/load.ts";
import { createLog } from "../../pipeline/log.ts";
import { measureParity } from "./compare.ts";
import { measureDetectorParity } from "./compare-detector.ts";
import { measureWordParity } from "./compare-words.ts";

const [referencePath, precision] = process.argv.slice(2);
if (!referencePath) throw new Error("expected a file that one of scripts/parity/reference*.py wrote");
const config = loadConfig(
  undefined,
  [{ key: "models.precision", flag: "PRECISION", text: precision }],
  process.env,
);
const reference: object = JSON.parse(readFileSync(referencePath, "utf8"));
const measurePicture = "detector" in reference ? measureDetectorParity : measureParity;
const measure = "soundFile" in reference ? measureWordParity : measurePicture;
console.dir(await measure(referencePath, config.models, createLog(config.logLevel, false)), { depth: null });
