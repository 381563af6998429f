// The entry point of every page of a run.
import "./controls.js";
import "./scrubber.js";
import "./map.js";
import "./live.js";
