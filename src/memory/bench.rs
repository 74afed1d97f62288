//! Benchmarks of this part, for `paicli bench memory`.

pub async fn run(_arguments: &[String]) -> Result<String, String> {
    Ok(String::new())
}
