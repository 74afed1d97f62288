//! A child's pipes for async code. Windows can only block on an anonymous pipe, so each gets a thread.

use std::io::{self, Read, Write};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::runtime::Handle;

const BUFFER_BYTES: usize = 64 * 1024;
/// How long a thread may take to pass on what is in its pipe.
const HANDOVER_TIME: Duration = Duration::from_millis(200);

/// Our end of a child's output.
pub type Receiver = DuplexStream;
/// Our end of a child's input.
pub type Sender = DuplexStream;

/// Starts a thread that passes a child's output on to async code.
pub fn receiver(mut pipe: io::PipeReader) -> io::Result<Receiver> {
    let (ours, mut theirs) = duplex(BUFFER_BYTES);
    let runtime = Handle::current();
    std::thread::Builder::new().spawn(move || {
        let mut bytes = vec![0; BUFFER_BYTES];
        while let Ok(length @ 1..) = pipe.read(&mut bytes)
            && runtime.block_on(theirs.write_all(&bytes[..length])).is_ok()
        {}
    })?;
    Ok(ours)
}

/// Starts a thread that passes what async code writes on to a child's input.
pub fn sender(mut pipe: io::PipeWriter) -> io::Result<Sender> {
    let (ours, mut theirs) = duplex(BUFFER_BYTES);
    let runtime = Handle::current();
    std::thread::Builder::new().spawn(move || {
        let mut bytes = vec![0; BUFFER_BYTES];
        while let Ok(length @ 1..) = runtime.block_on(theirs.read(&mut bytes))
            && pipe.write_all(&bytes[..length]).is_ok()
        {}
    })?;
    Ok(ours)
}

/// Reads what has been written already. It returns 0 if nothing comes within `HANDOVER_TIME`.
pub async fn read_rest(pipe: &mut Receiver, bytes: &mut [u8]) -> usize {
    match tokio::time::timeout(HANDOVER_TIME, pipe.read(bytes)).await {
        Ok(Ok(length)) => length,
        _ => 0,
    }
}
