//! The other ways to write a command: with an input method on, by its Chinese name, or as another PaiCLI does.

use super::slash;
use crate::protocol::{CommandInfo, Op};
use crate::text::first_word;
use crate::text::input_method::{SLASHES, leading_latin_word, to_half_width};

/// These work in every interface language, so they are no part of the catalogue.
const CHINESE_NAMES: &[(&str, &[&str])] = &[
    ("add-dir", &["添加目录"]),
    ("agents", &["智能体", "子智能体"]),
    ("approval", &["审批", "审批模式"]),
    ("audit", &["审计", "审计日志"]),
    ("browser", &["浏览器"]),
    ("clear", &["清空", "新会话"]),
    ("compact", &["压缩"]),
    ("context", &["上下文"]),
    ("copy", &["复制"]),
    ("cost", &["费用", "用量"]),
    ("diff", &["差异", "改动"]),
    ("doctor", &["诊断"]),
    ("effort", &["思考强度"]),
    ("exit", &["退出"]),
    ("export", &["导出"]),
    ("fork", &["分叉"]),
    ("help", &["帮助"]),
    ("hooks", &["钩子"]),
    ("init", &["初始化"]),
    ("jobs", &["后台任务"]),
    ("mcp", &["服务器"]),
    ("memory", &["记忆"]),
    ("mode", &["模式"]),
    ("model", &["模型"]),
    ("plan", &["计划"]),
    ("policy", &["策略"]),
    ("prompt", &["提示词"]),
    ("redo", &["重做"]),
    ("rename", &["重命名"]),
    ("resume", &["恢复"]),
    ("rewind", &["回退"]),
    ("rules", &["规则"]),
    ("save", &["记住", "保存"]),
    ("search", &["搜索"]),
    ("sessions", &["会话"]),
    ("skill", &["运行技能"]),
    ("skills", &["技能"]),
    ("snapshots", &["快照"]),
    ("team", &["团队"]),
    ("tools", &["工具"]),
    ("trust", &["信任"]),
    ("undo", &["撤销", "撤消"]),
    ("until", &["直到"]),
];

/// More names, which no menu shows. The Latin ones are those of the Java and the Python PaiCLI.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("ctx", "context"),
    ("mem", "memory"),
    ("permissions", "rules"),
    ("状态", "status"),
    ("配置", "config"),
    ("设置", "config"),
];

/// Their argument is a sentence, which Chinese writes straight after the name.
const TAKE_A_SENTENCE: &[&str] = &["plan", "team", "save", "search", "compact", "rename"];

/// The Chinese names of the built-in command `name`.
pub fn chinese_names(name: &str) -> &'static [&'static str] {
    CHINESE_NAMES.iter().find(|(command, _)| *command == name).map_or(&[], |(_, names)| names)
}

/// The built-in command that has a Chinese name inside `text`.
pub(super) fn named_within(text: &str) -> Option<&'static str> {
    let is_named = |names: &[&str]| names.iter().any(|name| text.contains(name));
    CHINESE_NAMES.iter().find(|(_, names)| is_named(names)).map(|(command, _)| *command)
}

/// The usual spelling of a command that is given without its slash, if it is one of ours.
pub fn standard_spelling(line: &str) -> Option<String> {
    let (word, rest) = first_word(line);
    let (name, rest) = match standard_name(&to_half_width(word).to_lowercase()) {
        Some(name) => (name, rest),
        None => {
            let (word, rest) = leading_latin_word(line);
            let name =
                TAKE_A_SENTENCE.iter().find(|name| **name == word && rest.starts_with(|c: char| !c.is_ascii()))?;
            (name.to_string(), rest.trim_start_matches(['：', '，']))
        }
    };
    Some(format!("{name} {rest}").trim_end().into())
}

fn standard_name(word: &str) -> Option<String> {
    if slash::is_built_in(word) || super::habits::NAMES.contains(&word) {
        return Some(word.into());
    }
    let by_chinese_name = CHINESE_NAMES.iter().find(|(_, names)| names.contains(&word)).map(|(name, _)| name);
    let by_other_name = || OTHER_NAMES.iter().find(|(other, _)| *other == word).map(|(_, name)| name);
    by_chinese_name.or_else(by_other_name).map(ToString::to_string)
}

/// What a line asks for, where an input method may have typed its slash. `offered` are the commands that skills and
/// servers add. Chinese text that only starts with such a mark stays a message.
pub fn read_input(input: &str, offered: &[CommandInfo]) -> Op {
    let op = Op::from_input(input);
    let (Op::Submit(_), Some(line)) = (&op, input.trim().strip_prefix(SLASHES)) else { return op };
    let (name, rest) = first_word(line);
    let name = to_half_width(name);
    if offered.iter().any(|command| command.name.eq_ignore_ascii_case(&name)) && !slash::is_built_in(&name) {
        return Op::Command(format!("{name} {rest}").trim_end().into());
    }
    match standard_spelling(line) {
        Some(command) if line.is_ascii() || slash::is_well_formed(&command) => Op::Command(command),
        _ => op,
    }
}

/// As `read_input`, for a line in a conversation, where a bare `exit` leaves too.
pub fn read_typed_line(input: &str, offered: &[CommandInfo]) -> Op {
    match to_half_width(input.trim()).to_lowercase().as_str() {
        "exit" | "quit" => Op::Command("exit".into()),
        _ => read_input(input, offered),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_a_chinese_name_of_its_own() {
        let mut named: Vec<_> = CHINESE_NAMES.iter().map(|(command, _)| command.to_string()).collect();
        let mut commands = slash::built_in_names();
        named.sort();
        commands.sort();
        assert_eq!(named, commands);
        for (command, names) in CHINESE_NAMES {
            assert!(names.iter().all(|name| standard_name(name).as_deref() == Some(*command)), "{command}");
        }
    }
}
