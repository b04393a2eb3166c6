//! serena-guide's bundle in the real host, with the real Serena, Pyright and TypeScript.

mod answers;
mod clones;
mod doctor;
mod edits;
mod errors;
mod faults;
mod languages;
mod model;
mod moving;
mod other_writers;
mod servers;
mod sharing;
mod shop;
mod turns;
