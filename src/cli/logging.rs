//! `tracing` goes to a file under `PAICLI_HOME`, never over the screen.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tracing_subscriber::EnvFilter;

use crate::engine::Runtime;
use crate::process::spill;

use crate::workspace::{Retention, open_private};

const MAX_LOG_BYTES: u64 = 64 << 20;
const LOGS: Retention = Retention { age: Duration::from_hours(14 * 24), bytes: 4 * MAX_LOG_BYTES };

/// Sends `tracing` to the log file, and prunes old logs and spill files in the background. Call it only once.
pub fn start(runtime: Arc<Runtime>) {
    let environment = &runtime.environment;
    let Ok(home) = environment.paicli_home() else { return };
    let filter = EnvFilter::builder().parse_lossy(environment.get("PAICLI_LOG").unwrap_or("warn"));
    let folder = home.join("logs");
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(move || LogWriter { folder: folder.clone(), runtime: runtime.clone() })
        .init();
    // What a short run leaves unpruned, the next one takes.
    let _ = std::thread::Builder::new().spawn(move || {
        LOGS.prune(&home.join("logs"));
        spill::prune(&home);
    });
}

/// Opens today's file for one record, so a quiet run makes no file.
struct LogWriter {
    folder: PathBuf,
    runtime: Arc<Runtime>,
}

impl LogWriter {
    fn append(&self, record: &str) -> io::Result<()> {
        let mut file = open_private(&self.folder.join(format!("paicli-{}.log", jiff::ZonedDateTime::now().date())))?;
        if file.metadata()?.len() < MAX_LOG_BYTES {
            file.write_all(self.runtime.secrets.mask(record).as_bytes())?;
        }
        Ok(())
    }
}

impl Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A failed write would be reported on stderr, over the screen.
        let _ = self.append(&String::from_utf8_lossy(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
