//! serena-guide's bundle in the real host, with the real Serena, Pyright and TypeScript.

mod clones;
mod doctor;
mod edits;
mod errors;
mod faults;
mod interruptions;
mod model;
mod moving;
mod sharing;
mod shop;
