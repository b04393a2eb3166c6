//! The packed bundles in the real host. All are in one program, so that one test runs while another waits.

mod edit_suggester;
mod faults;
mod hosts;
mod install;
mod later_hosts;
mod palette;
mod qmd_autosearch;
mod release;
mod serena_guide;
mod slow_disk;
mod status;
mod super_search;
mod together;
