//! The packed bundles in the real host. All are in one program, so that one test runs while another waits.

// On every system.
mod systems;
mod together;

// These use Linux's shell tools, signals and sandbox.
#[cfg(target_os = "linux")]
mod browser;
#[cfg(target_os = "linux")]
mod edit_suggester;
#[cfg(target_os = "linux")]
mod faults;
#[cfg(target_os = "linux")]
mod hosts;
#[cfg(target_os = "linux")]
mod install;
#[cfg(target_os = "linux")]
mod later_hosts;
#[cfg(target_os = "linux")]
mod qmd_autosearch;
#[cfg(target_os = "linux")]
mod release;
#[cfg(target_os = "linux")]
mod serena_guide;
#[cfg(target_os = "linux")]
mod slow_disk;
#[cfg(target_os = "linux")]
mod status;
#[cfg(target_os = "linux")]
mod super_search;
