use std::process::Command;

use sqlx::{Connection, Executor};

use super::{RUNTIME, free_port};

/// A server of the test's own, which asks for a password.
pub struct Postgres {
    pub url: String,
    folder: tempfile::TempDir,
    port: u16,
}

impl Postgres {
    pub const PASSWORD: &str = "hunter2";

    pub fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
        std::fs::write(folder.path().join("password"), Self::PASSWORD).unwrap();
        let server = Self { url: format!("postgres://test@127.0.0.1:{port}/postgres"), folder, port };
        assert!(server.run(&[
            "initdb",
            "-D",
            "data",
            "-U",
            "test",
            "--pwfile=password",
            "--auth=md5",
            "--no-sync",
            "-E",
            "UTF8"
        ]));
        server.up();
        server
    }

    /// PostgreSQL refuses to run as root.
    fn run(&self, args: &[&str]) -> bool {
        let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
        let args = [
            if is_root { &["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"][..] } else { &[] },
            args,
        ]
        .concat();
        Command::new(args[0]).args(&args[1..]).current_dir(&self.folder).output().unwrap().status.success()
    }

    pub fn up(&self) {
        assert!(self.run(&[
            "pg_ctl",
            "start",
            "-D",
            "data",
            "-l",
            "log",
            "-o",
            &format!("-p {} -h 127.0.0.1 -k ''", self.port)
        ]));
    }

    pub fn down(&self) {
        self.run(&["pg_ctl", "stop", "-D", "data", "-m", "immediate"]);
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.down();
    }
}

/// With FLAPWATCH_TEST_POSTGRES set to a server's URL, each world gets a database there in place of SQLite.
pub fn database_for(folder: &std::path::Path) -> Option<String> {
    let server = std::env::var("FLAPWATCH_TEST_POSTGRES").ok()?;
    let name = format!("t{}", hex::encode(folder.file_name()?.as_encoded_bytes()));
    let create = sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"));
    RUNTIME.block_on(async { sqlx::PgConnection::connect(&server).await?.execute(create).await }).unwrap();
    Some(format!("{server}/{name}"))
}

/// Every row of every table, as text.
pub fn all_rows(url: &str) -> String {
    let sql = "SELECT string_agg(query_to_xml(format('SELECT * FROM %I', tablename), false, false, '')::text, '')
               FROM pg_tables WHERE schemaname = current_schema()";
    RUNTIME
        .block_on(async { sqlx::query_scalar(sql).fetch_one(&mut sqlx::PgConnection::connect(url).await?).await })
        .unwrap()
}
