//! `paicli bench memory [ENTRIES]`: how long recall takes, and when Jieba's dictionary is loaded.

use std::collections::HashSet;
use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use super::Facts;
use crate::config::{Config, Environment, Flags};
use crate::prompt::Prompts;
use crate::text::Secrets;
use crate::text::words::dictionary_is_loaded;
use crate::workspace::write_private;

const QUERIES: usize = 200;
const RECALL_TOKENS: u64 = 1000;
const ENGLISH: &str = "build test deploy cache queue schema index token router client worker billing order invoice \
    search upload retry timeout logging metrics parseConfig OrderService user_id migration release staging";
const CHINESE: &str = "构建 测试 部署 缓存 队列 数据库 索引 路由 客户端 账单 订单 发票 搜索 上传 重试 超时 日志 监控 \
    迁移 发布 回归 接口 权限 配置 pytest OrderService";

/// Runs the benchmark, and returns a Markdown table. The first argument is the number of facts.
pub async fn run(arguments: &[String]) -> Result<String, String> {
    let entries = arguments.first().map_or(Ok(10_000), |text| text.parse()).map_err(|_| "Give a number of entries.")?;
    let mut lines = vec![
        "| Facts | Entries | First recall, ms | Then: median, ms | 99th percentile, ms | Jieba loaded |".to_string(),
        "| --- | --- | --- | --- | --- | --- |".into(),
    ];
    // English goes first, since the dictionary stays once it is loaded.
    for (name, words, space) in [("English", ENGLISH, " "), ("Chinese and English", CHINESE, "")] {
        let figures = measure(entries, &words.split_whitespace().collect::<Vec<_>>(), space);
        lines.push(format!("| {name} | {entries} | {} |", figures.map_err(|error| error.to_string())?));
    }
    Ok(lines.join("\n"))
}

/// With so few different words, nearly every fact is relevant to every query: the slowest case.
fn measure(entries: usize, words: &[&str], space: &str) -> Result<String, Box<dyn Error>> {
    let mut random = fastrand::Rng::with_seed(6);
    let mut sentence = |length| (0..length).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(space);
    let home = tempfile::tempdir()?;
    let row =
        |at| json!({"id": format!("fact-{at:08x}"), "content": sentence(10), "timestamp": "2026-09-01T08:15:30Z"});
    let rows: Value = (0..entries).map(row).collect();
    write_private(&home.path().join("memory/long_term_memory.json"), rows.to_string().as_bytes())?;
    let flags = Flags { cwd: Some(home.path().into()), ..Flags::default() };
    let mut environment = Environment::default();
    environment.set("PAICLI_HOME", home.path());
    let config = Config::load(flags, environment)?;
    let prompts = Prompts::new(&config);
    let workspace = config.open_workspace()?;
    let facts = Facts::new(Arc::new(config), workspace, Secrets::default(), Arc::default());

    let mut milliseconds = Vec::new();
    for _ in 0..=QUERIES {
        let query = sentence(8);
        let started = Instant::now();
        facts.recall(&query, RECALL_TOKENS, &HashSet::new(), &prompts)?.ok_or("A query recalled nothing.")?;
        milliseconds.push(started.elapsed().as_secs_f64() * 1000.0);
    }
    let first = milliseconds.remove(0);
    milliseconds.sort_by(f64::total_cmp);
    let median = milliseconds[QUERIES / 2];
    let slow = milliseconds[QUERIES * 99 / 100];
    Ok(format!("{first:.0} | {median:.2} | {slow:.2} | {}", if dictionary_is_loaded() { "yes" } else { "no" }))
}
