//! The releases of the host that run here, and what each needs to start.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::{env, fmt};

use anyhow::{Context, Result};

use super::{command_in, pnpm_packages, python_packages};

/// A release of DeepSeek Harness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// 0.1.0-rc.8, from npm. It writes log format 0.
    Rc8,
    /// 0.1.5-rc.1, from its makers' Python wheel. It writes log format 3.
    V0_1_5,
    /// 0.2.1-rc.2, from the wheel too. It writes log format 4.
    V0_2_1,
}

impl Release {
    /// The one that the demo, the tests and the benchmarks use by default.
    pub const NEWEST: Self = Self::V0_2_1;
    /// All the others.
    pub const OLDER: [Self; 2] = [Self::Rc8, Self::V0_1_5];

    /// The release that `XTASK_HOST` names, or else the newest.
    pub fn chosen() -> Result<Self> {
        let Ok(name) = env::var("XTASK_HOST") else { return Ok(Self::NEWEST) };
        let mut all = Self::OLDER.into_iter().chain([Self::NEWEST]);
        all.find(|release| release.to_string() == name)
            .with_context(|| format!("XTASK_HOST is `{name}`; use 0.2.1, 0.1.5 or 0.1.0-rc.8"))
    }

    /// Its `dsh` program, which is installed if need be.
    pub fn program(self) -> Result<PathBuf> {
        Ok(match self.wheel() {
            Some(wheel) => python_packages(&format!("host-{self}"), &[wheel])?.join(format!("dsh{EXE_SUFFIX}")),
            None => command_in(&pnpm_packages("host-rc8")?, "dsh"),
        })
    }

    /// Its package on PyPI, as pip takes it.
    pub(crate) fn wheel(self) -> Option<&'static str> {
        match self {
            Self::Rc8 => None,
            Self::V0_1_5 => Some("deepseek-harness-runtime-bin==0.1.5rc1"),
            Self::V0_2_1 => Some("deepseek-harness-runtime-bin==0.2.1rc2"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Rc8 => "0.1.0-rc.8",
            Self::V0_1_5 => "0.1.5",
            Self::V0_2_1 => "0.2.1",
        })
    }
}
