//! The flag that shows what is otherwise masked.

use crate::query::Mask;

#[derive(Clone, Copy, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print the values that Terraform marks sensitive. A daemon never gives them
    #[arg(long)]
    pub show_sensitive: bool,
}

impl Args {
    pub fn unless_shown(self, mask: Mask) -> Mask {
        if self.show_sensitive { Mask::default() } else { mask }
    }

    /// For a command that asks a daemon.
    pub fn refuse(self) -> anyhow::Result<()> {
        anyhow::ensure!(
            !self.show_sensitive,
            "a daemon gives no sensitive values, so --show-sensitive needs the config in place of --server"
        );
        Ok(())
    }
}
