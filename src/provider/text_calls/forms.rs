//! The markup in which each family of open models writes a tool call.
//!
//! A server normally turns this markup into calls. It reaches us as text when the server has no parser for the
//! model, or the wrong one.

/// One way to write calls. Each field is a regular expression.
pub struct Form {
    /// The start of a call, up to its arguments. It captures `name`, unless the arguments' JSON holds that.
    pub call_start: &'static str,
    pub call_end: &'static str,
    pub arguments: Arguments,
}

/// How the arguments stand between the start and the end of a call.
pub enum Arguments {
    /// One JSON object.
    Json,
    /// One JSON object, or a list of them, that holds the tool's name too.
    JsonWithName,
    /// A pair of tags for each argument. `start` captures `key`, and `{key}` in `end` stands for that.
    Tagged {
        start: &'static str,
        end: &'static str,
        /// The template puts each value on lines of its own, and those two line breaks are no part of it.
        on_own_lines: bool,
    },
}

/// `BAR` stands for the bars around a special token, which are full-width or ASCII, and sometimes doubled.
pub const FORMS: &[Form] = &[
    // DeepSeek V3.2 and V4.
    Form {
        call_start: r#"<BARDSMLBAR\s*invoke\s+name="(?<name>[^"]+)"\s*>"#,
        call_end: r"</BARDSMLBAR\s*invoke>",
        arguments: Arguments::Tagged {
            start: r#"<BARDSMLBAR\s*parameter\s+name="(?<key>[^"]+)"(?:\s+string="\w+")?\s*>"#,
            end: r"</BARDSMLBAR\s*parameter>",
            on_own_lines: false,
        },
    },
    // DeepSeek V3 and R1, which fence the arguments.
    Form {
        call_start: r"<BARtool[▁_]call[▁_]beginBAR>function<BARtool[▁_]sepBAR>(?<name>[\w.-]+)\s*```(?:json)?",
        call_end: r"```\s*<BARtool[▁_]call[▁_]endBAR>",
        arguments: Arguments::Json,
    },
    // DeepSeek V3.1.
    Form {
        call_start: r"<BARtool[▁_]call[▁_]beginBAR>(?<name>[\w.-]+)<BARtool[▁_]sepBAR>",
        call_end: r"<BARtool[▁_]call[▁_]endBAR>",
        arguments: Arguments::Json,
    },
    // Kimi K2.
    Form {
        call_start: r"<BARtool_call_beginBAR>\s*(?<name>[\w.-]+)(?::\d+)?\s*<BARtool_call_argument_beginBAR>",
        call_end: r"<BARtool_call_endBAR>",
        arguments: Arguments::Json,
    },
    // Qwen3-Coder and its successors.
    Form {
        call_start: r"<function=(?<name>[\w.-]+)>",
        call_end: r"</function>",
        arguments: Arguments::Tagged {
            start: r"<parameter=(?<key>[^>\s]+)>",
            end: r"</parameter>",
            on_own_lines: true,
        },
    },
    // MiniMax M2.
    Form {
        call_start: r#"<invoke\s+name=["']?(?<name>[\w.-]+)["']?\s*>"#,
        call_end: r"</invoke>",
        arguments: Arguments::Tagged {
            start: r#"<parameter\s+name=["']?(?<key>[\w.-]+)["']?[^>]*>"#,
            end: r"</parameter>",
            on_own_lines: false,
        },
    },
    // MiniMax M3, where an argument's name is its tag.
    Form {
        call_start: r#"\]<\]minimax\[>\[<invoke\s+name="(?<name>[^"]+)"\s*>"#,
        call_end: r"\]<\]minimax\[>\[</invoke>",
        arguments: Arguments::Tagged {
            start: r"\]<\]minimax\[>\[<(?<key>[\w.-]+)>",
            end: r"(?:\]<\]minimax\[>\[)?</{key}>",
            on_own_lines: false,
        },
    },
    // GLM 4.5 and later.
    Form {
        call_start: r"<tool_call>\s*(?<name>[\w.-]+)",
        call_end: r"</tool_call>",
        arguments: Arguments::Tagged {
            start: r"<arg_key>\s*(?<key>[^<\s]+)\s*</arg_key>\s*<arg_value>",
            end: r"</arg_value>",
            on_own_lines: false,
        },
    },
    // Hermes, and Qwen 2.5 and 3.
    Form { call_start: r"<tool_call>", call_end: r"</tool_call>", arguments: Arguments::JsonWithName },
    // Qwen2.5-Coder and small models, which reuse the tag around their list of tools.
    Form { call_start: r"<tools>", call_end: r"</tools>", arguments: Arguments::JsonWithName },
    // MiniMax M1 and Hunyuan, which put all calls between one pair of tags.
    Form { call_start: r"<tool_calls>", call_end: r"</tool_calls>", arguments: Arguments::JsonWithName },
];

/// The tags around a group of calls. They carry nothing, and servers often swallow one of a pair.
pub const WRAPPER: &str = concat!(
    r"</?BARDSMLBAR\s*(?:tool_|function_)?calls>",
    r"|<BARtool[▁_]calls[▁_](?:section_)?(?:begin|end)BAR>",
    r"|(?:\]<\]minimax\[>\[)?</?(?:minimax:)?(?:tool_calls?|function_calls)>",
    r"|<BARend[▁_]of[▁_]sentenceBAR>|<BARim_endBAR>",
);

/// What `BAR` stands for.
pub const BAR: &str = "[|｜]{1,2}";

/// The plain text that markup can begin with. A stream is held back from the first of these on.
pub const OPENERS: &[&str] = &[
    "<｜",
    "<|tool",
    "<|DSML",
    "<||DSML",
    "<tool_call",
    "<tools>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "<minimax:tool_call",
    "]<]minimax[>[",
];
