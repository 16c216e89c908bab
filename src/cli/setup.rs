//! The flags that say what to watch.

use std::path::{Path, PathBuf};

use anyhow::bail;
use tempfile::TempDir;

use crate::backend::{Repository, StateEntry, Survey};
use crate::cloud::Readers;
use crate::code::CodeCache;
use crate::config::Config;
use crate::model::{at_most, counted};
use crate::net::{Http, variable};
use crate::report::safe;
use crate::store::Database;

pub const DEFAULT_CONFIG: &str = "flapwatch.toml";
const ROOTS_NAMED: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The config file [default: flapwatch.toml]. With none, the root modules below the current folder are read
    #[arg(long, env = "FLAPWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// A state (- is stdin), or a quoted pattern with * or **; repeatable. Uses no config unless --config is given,
    /// and a temporary database unless --database is
    #[arg(long = "state", value_name = "URL")]
    states: Vec<String>,
    /// The database, in place of the config's. States that it knows and this run does not are dropped from it
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Read no cloud policy: only what the states alone show is found
    #[arg(long)]
    offline: bool,
}

pub fn default_config() -> Option<&'static Path> {
    Some(Path::new(DEFAULT_CONFIG)).filter(|path| path.exists())
}

pub struct Setup {
    pub config: Config,
    /// None when offline.
    pub readers: Option<Readers>,
    pub http: Http,
    /// Holds the temporary database.
    pub scratch: Option<TempDir>,
}

impl Setup {
    /// Says what was found.
    pub fn watch_found(&mut self, repository: Repository, survey: &Survey) {
        let roots =
            survey.roots.iter().flat_map(|root| root.backends.iter().map(|own| (own.label_in(root), &own.backend)));
        let lines = roots.map(|(path, backend)| match backend {
            Ok(backend) => safe(&format!("{path}: {backend}")),
            Err(_) => safe(&format!("{path}: its state is not known")),
        });
        let (count, lines) =
            (counted(survey.roots.len(), "root module"), at_most(ROOTS_NAMED, lines.collect()).join("\n  "));
        eprintln!(
            "Found {count} below this folder. `flapwatch init` shows the evidence, and writes a config.\n  {lines}\n"
        );
        self.config.repositories.push(repository);
    }
}

impl Args {
    pub fn config_path(&self) -> Option<&Path> {
        self.config.as_deref().or(default_config().filter(|_| self.states.is_empty()))
    }

    pub fn names_states(&self) -> bool {
        !self.states.is_empty()
    }

    pub fn load(&self) -> anyhow::Result<Setup> {
        let setup = self.assemble(!self.states.is_empty() && self.database.is_none())?;
        if setup.config.watches_nothing() {
            bail!(
                "nothing to watch: `flapwatch init` writes a config for the root modules below a folder. Or pass --state \
                 URL, or add a [[state]] to a config ({DEFAULT_CONFIG} or --config FILE)"
            );
        }
        Ok(setup)
    }

    /// Where nothing names a state or a scope, it takes the root modules below the current folder, and keeps no history.
    pub fn load_or_find(&self) -> anyhow::Result<Setup> {
        let Some((repository, survey)) = self.find()? else { return self.load() };
        let mut setup = self.assemble(self.database.is_none())?;
        setup.watch_found(repository, &survey);
        Ok(setup)
    }

    /// None if something else is to be watched, or if there is no root module.
    pub fn find(&self) -> anyhow::Result<Option<(Repository, Survey)>> {
        let config = self.config_path().map(Config::load).transpose()?.unwrap_or_default();
        if self.names_states() || !config.watches_nothing() {
            return Ok(None);
        }
        let repository = Repository::at(Path::new("."));
        let survey = repository.survey(&CodeCache::default()).map_err(anyhow::Error::msg)?;
        Ok((!survey.roots.is_empty()).then_some((repository, survey)))
    }

    /// For the clouds' settings alone.
    pub fn readers(&self) -> anyhow::Result<Option<Readers>> {
        Ok(self.assemble(false)?.readers)
    }

    /// On a temporary database, whatever the config says.
    pub fn load_without_history(&self) -> anyhow::Result<Setup> {
        self.assemble(true)
    }

    fn assemble(&self, temporary: bool) -> anyhow::Result<Setup> {
        let mut config = self.config_path().map(Config::load).transpose()?.unwrap_or_default();
        for url in &self.states {
            // Parsed here, as clap would quote a URL that it refuses, password and all.
            let entry = StateEntry::of_url(None, url).map_err(|why| anyhow::anyhow!("--state: {why}"))?;
            if config.states.iter().all(|known| known.name() != entry.name()) {
                config.states.push(entry);
            }
        }
        // A quick look at one state must not drop all the others from a daemon's database.
        let from_env = variable(&["FLAPWATCH_DATABASE"]).filter(|_| self.states.is_empty());
        if let Some(url) = self.database.as_ref().or(from_env.as_ref()) {
            config.database = url.parse().map_err(|why| anyhow::anyhow!("--database: {why}"))?;
        }
        let scratch = temporary.then(TempDir::new).transpose()?;
        if let Some(scratch) = &scratch {
            config.database = Database::Sqlite(scratch.path().join("flapwatch.db"));
        }
        let http = Http::default();
        let readers = (!self.offline).then(|| Readers::new(&config.clouds, &http, None));
        Ok(Setup { config, readers, http, scratch })
    }
}

/// For the commands that only handle a database.
#[derive(clap::Args)]
#[group(skip)]
pub struct DatabaseArgs {
    /// The config file [default: flapwatch.toml]
    #[arg(long, env = "FLAPWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The database, in place of the config's
    #[arg(long, value_name = "URL")]
    database: Option<String>,
}

impl DatabaseArgs {
    pub fn is_given(&self) -> bool {
        self.config.is_some() || self.database.is_some()
    }

    /// Opening a database makes one where there is none, and its silence would pass for an answer.
    pub fn existing(self) -> anyhow::Result<Database> {
        let args = Args { config: self.config, database: self.database, states: Vec::new(), offline: true };
        match args.assemble(false)?.config.database {
            Database::Sqlite(path) if !path.exists() => bail!("there is no database at {}", path.display()),
            database => Ok(database),
        }
    }

    pub fn existing_sqlite(self, otherwise: &str) -> anyhow::Result<PathBuf> {
        match self.existing()? {
            Database::Sqlite(path) => Ok(path),
            Database::Postgres(_) => bail!("this takes a SQLite database; {otherwise}"),
        }
    }
}
