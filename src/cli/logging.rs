//! `tracing` goes to a file under `PAICLI_HOME`, never over the screen.

use std::io::{self, Write};
use std::path::PathBuf;

use tracing_subscriber::EnvFilter;

use crate::config::Environment;
use crate::workspace::open_private;

pub fn start(environment: &Environment) {
    let Ok(home) = environment.paicli_home() else { return };
    let filter = EnvFilter::builder().parse_lossy(environment.get("PAICLI_LOG").unwrap_or("warn"));
    let folder = home.join("logs");
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(move || Record(folder.clone())).init();
}

/// Opens today's file for one record, so a quiet run makes no file.
struct Record(PathBuf);

impl Write for Record {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.0.join(format!("paicli-{}.log", jiff::ZonedDateTime::now().date()));
        // A failed write would be reported on stderr, over the screen.
        let _ = open_private(&file).and_then(|mut file| file.write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
