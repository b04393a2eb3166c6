//! serena-guide's bundle in the real host, with the real Serena and Pyright.

mod doctor;
mod faults;
mod model;
mod sharing;
mod shop;
