//! Going through the statements of a command, while following its folders and variables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::findings::{Destruction, Doubt};
use super::surroundings::Surroundings;
use super::tree::{self, children, field, text};
use super::word::{self, Certainty, Scope, Word};
use super::{Analysis, Concern, MAX_COMMAND_BYTES, Placed, destructive, readers};
use crate::policy::paths::PathGuard;
use crate::text::one_line;

const MAX_NESTING_DEPTH: usize = 100;
/// Statements and wrappers looked at, loops unrolled.
const MAX_STEPS: usize = 5000;
const MAX_FOLDERS: usize = 16;

/// What a statement prints, as far as that is known.
pub type Printed = Option<Word>;

/// Goes through a command's syntax tree, and collects what it finds in an `Analysis`.
pub struct Walker<'a> {
    pub analysis: Analysis,
    pub around: Surroundings<'a>,
    /// The folders that the shell may stay in if the current `&&` chain stops early.
    pub fallback_folders: Vec<PathBuf>,
    pub variables: HashMap<String, Word>,
    /// Inside a branch or a subshell, where an assignment may not hold.
    is_conditional: bool,
    pub in_loop: bool,
    depth: usize,
    steps: usize,
}

impl<'a> Walker<'a> {
    /// Starts in `folder`, with `HOME` as the only known variable.
    pub fn new(guard: &'a PathGuard, folder: &Path) -> Self {
        let home = guard.user_home().map(|home| ("HOME".into(), Word::literal(home.to_string_lossy())));
        Self {
            analysis: Analysis::default(),
            around: Surroundings { guard, folders: vec![folder.into()] },
            fallback_folders: Vec::new(),
            variables: home.into_iter().chain([("IFS".into(), Word::unknown(" "))]).collect(),
            is_conditional: false,
            in_loop: false,
            depth: 0,
            steps: 0,
        }
    }

    /// Records a concern that no rule can allow.
    pub fn doubt(&mut self, doubt: Doubt) {
        self.analysis.concerns.push(Concern { doubt, may_write: true, words: Vec::new(), spelled: 0 });
    }

    /// Records a program's words with the folders that it may run in.
    pub fn place(&mut self, words: Vec<Word>) {
        self.analysis.placed.push(Placed { words, folders: self.around.folders.clone() });
    }

    /// Records that the syntax can't be read with certainty, so the command may hide code.
    pub fn unreadable(&mut self) {
        self.analysis.hides_code = true;
        self.doubt(Doubt::UnreadableSyntax);
    }

    fn give_up(&mut self) {
        self.analysis.is_partial = true;
        self.unreadable();
    }

    /// Records why the command is destructive, unless an earlier reason is known.
    pub fn mark_destructive(&mut self, destruction: Option<Destruction>) {
        self.analysis.destruction = self.analysis.destruction.take().or(destruction);
    }

    /// Runs `work` one level deeper, unless the command is too deep or too long to follow.
    pub fn nested(&mut self, work: impl FnOnce(&mut Self) -> Printed) -> Printed {
        self.steps += 1;
        if self.depth >= MAX_NESTING_DEPTH || self.steps > MAX_STEPS {
            self.give_up();
            return None;
        }
        if self.around.folders.len() > MAX_FOLDERS {
            self.around.folders.truncate(MAX_FOLDERS);
            self.doubt(Doubt::TooManyFolders);
        }
        self.depth += 1;
        let printed = work(self);
        self.depth -= 1;
        printed
    }

    /// Parses shell text and judges all of it.
    pub fn script(&mut self, source: &str) -> Printed {
        self.steps += source.len() / 100;
        let joined = tree::with_lines_joined(source);
        // The grammar fails on a lone dash before a here-document, as in `git commit -F - <<M`, but not on a quoted
        // one.
        let source = &joined.as_deref().unwrap_or(source).replace(" - <<", " \"-\" <<");
        let Some(tree) = Some(source.as_str()).filter(|source| source.len() <= MAX_COMMAND_BYTES).and_then(tree::parse)
        else {
            self.give_up();
            return None;
        };
        let root = tree.root_node();
        if joined.is_some() || tree::has_odd_spaces(source) || root.has_error() {
            self.unreadable();
        }
        if let Some(fixed) = root.has_error().then(|| tree::with_braces_as_words(source)).flatten() {
            return self.nested(|walker| walker.script(&fixed));
        }
        self.statement(root, source, &[], None)
    }

    /// Runs `work` as a child shell would, whose `cd` ends with it.
    pub fn in_subshell(&mut self, work: impl FnOnce(&mut Self) -> Printed) -> Printed {
        let outer = (self.around.folders.clone(), std::mem::take(&mut self.fallback_folders));
        let printed = self.conditionally(work);
        (self.around.folders, self.fallback_folders) = outer;
        printed
    }

    /// Runs `work` as something that may be skipped.
    pub fn conditionally(&mut self, work: impl FnOnce(&mut Self) -> Printed) -> Printed {
        let before = self.around.folders.clone();
        let was_conditional = std::mem::replace(&mut self.is_conditional, true);
        let printed = work(self);
        self.is_conditional = was_conditional;
        self.may_also_be_in(before);
        printed
    }

    fn may_also_be_in(&mut self, folders: Vec<PathBuf>) {
        self.around.folders.extend(folders);
        self.around.folders.sort();
        self.around.folders.dedup();
    }

    /// Judges one statement. `trailing` are redirections that the grammar hangs on a whole list, and bash on its last
    /// command.
    pub fn statement(&mut self, node: Node, source: &str, trailing: &[Node], input: Printed) -> Printed {
        self.nested(|walker| {
            if !tree::gaps_are_blank(node, source) && node.kind() != "comment" {
                walker.unreadable();
            }
            match node.kind() {
                "command" => walker.command(node, source, trailing, input),
                "list" => walker.list(node, source, trailing),
                "pipeline" => walker.pipeline(node, source, trailing, input),
                "redirected_statement" => {
                    let (redirects, body): (Vec<_>, Vec<_>) =
                        children(node).into_iter().partition(|part| part.kind().ends_with("_redirect"));
                    let redirects = [&redirects, trailing].concat();
                    match body.as_slice() {
                        [body] => walker.statement(*body, source, &redirects, input),
                        _ => walker.compound(node, source, &redirects, |walker| walker.sequence(&body, source)),
                    }
                }
                _ => walker.compound(node, source, trailing, |walker| walker.construct(node, source)),
            }
        })
    }

    fn compound(
        &mut self,
        node: Node,
        source: &str,
        redirects: &[Node],
        body: impl FnOnce(&mut Self) -> Printed,
    ) -> Printed {
        let mut words = Vec::new();
        let mut input = None;
        for redirect in redirects.iter() {
            self.redirect(*redirect, source, &mut words, &mut input);
        }
        if !words.is_empty() || node.is_error() {
            self.unreadable();
        }
        let printed = body(self);
        self.after_here_documents(redirects, source, None);
        if redirects.is_empty() { printed } else { None }
    }

    fn construct(&mut self, node: Node, source: &str) -> Printed {
        let parts = children(node);
        match node.kind() {
            "comment" if tree::is_true_comment(node, source) => {}
            "program" | "do_group" | "variable_assignments" => return self.sequence(&parts, source),
            "compound_statement" if !text(node, source).starts_with("((") => return self.sequence(&parts, source),
            "subshell" => return self.in_subshell(|walker| walker.sequence(&parts, source)),
            "variable_assignment" => {
                let (name, value) = self.assigned(node, source);
                self.bind(&name, value);
            }
            "for_statement" if text(node, source).starts_with("for") => self.for_loop(node, source),
            "test_command" => self.test(node, source),
            "negated_command" | "if_statement" | "elif_clause" | "else_clause" => self.branches(&parts, source),
            "while_statement" => self.repeatedly(|walker| walker.branches(&parts, source)),
            "function_definition" => {
                self.mark_destructive(destructive::fork_bomb(node, source));
                self.doubt(Doubt::DefinesFunction);
                self.branches(&field(node, "body"), source);
            }
            _ => {
                self.doubt(Doubt::Unknown(one_line(text(node, source), 40)));
                self.branches(&parts, source);
            }
        }
        None
    }

    fn sequence(&mut self, parts: &[Node], source: &str) -> Printed {
        let outer = std::mem::take(&mut self.fallback_folders);
        let mut outputs = Vec::new();
        for (at, part) in parts.iter().enumerate().filter(|(_, part)| part.is_named()) {
            let walk = |walker: &mut Self| walker.statement(*part, source, &[], None);
            let in_background = parts.get(at + 1).is_some_and(|next| next.kind() == "&");
            outputs.push(if in_background { self.conditionally(walk) } else { walk(self) });
            let fallback_folders = std::mem::take(&mut self.fallback_folders);
            self.may_also_be_in(fallback_folders);
        }
        self.fallback_folders = outer;
        if outputs.len() == 1 { outputs.pop().flatten() } else { None }
    }

    fn branches(&mut self, parts: &[Node], source: &str) {
        for part in parts {
            self.conditionally(|walker| walker.sequence(&[*part], source));
        }
    }

    fn repeatedly(&mut self, work: impl FnOnce(&mut Self)) {
        let was_in_loop = std::mem::replace(&mut self.in_loop, true);
        work(self);
        self.in_loop = was_in_loop;
    }

    fn list(&mut self, node: Node, source: &str, trailing: &[Node]) -> Printed {
        let parts = children(node);
        let was_conditional = self.is_conditional;
        for (at, part) in parts.iter().enumerate() {
            match part.kind() {
                "&&" => self.fallback_folders.extend(self.around.folders.clone()),
                "||" => {
                    self.may_also_be_in(self.fallback_folders.clone());
                    self.fallback_folders.extend(self.around.folders.clone());
                }
                _ => drop(self.statement(*part, source, if at + 1 == parts.len() { trailing } else { &[] }, None)),
            }
            self.is_conditional = true;
        }
        self.is_conditional = was_conditional;
        None
    }

    fn pipeline(&mut self, node: Node, source: &str, trailing: &[Node], mut flowing: Printed) -> Printed {
        let stages: Vec<_> = children(node).into_iter().filter(Node::is_named).collect();
        for (at, stage) in stages.iter().enumerate() {
            let trailing = if at + 1 == stages.len() { trailing } else { &[] };
            // Not a subshell, since the grammar takes all of `cd a && b 2>&1 | c` for a pipeline.
            flowing = self.conditionally(|walker| walker.statement(*stage, source, trailing, flowing));
        }
        flowing
    }

    fn for_loop(&mut self, node: Node, source: &str) {
        let name = field(node, "variable").first().map_or("", |name| text(*name, source));
        let mut values = self.words(&field(node, "value"), source, true);
        if values.is_empty() {
            values.push(Word::unknown(format!("${name}")));
        }
        for (at, value) in values.into_iter().enumerate() {
            if at > 0 && self.steps > MAX_STEPS / 2 {
                self.doubt(Doubt::TooManyRounds);
                break;
            }
            self.bind(name, value.clone());
            self.variables.insert(name.into(), value);
            self.repeatedly(|walker| walker.branches(&field(node, "body"), source));
        }
        self.variables.remove(name);
    }

    fn assigned(&mut self, node: Node, source: &str) -> (String, Word) {
        let name = text(node, source).split('=').next().unwrap_or_default();
        let value = self.words(&field(node, "value"), source, false).pop().unwrap_or_default();
        // After a colon, bash expands a tilde here too.
        let value = if value.text.contains(":~") { value.at_best(Certainty::Unknown) } else { value };
        (name.into(), value)
    }

    fn bind(&mut self, name: &str, value: Word) {
        // Programs and bash itself take their settings from names in upper case.
        let is_local = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_') && name != "_";
        if !(is_local || name.len() == 1 || readers::is_harmless_variable(name)) || name.ends_with("_proxy") {
            self.doubt(Doubt::SetsEnvironment(name.into()));
        } else if self.in_loop && self.variables.contains_key(name) {
            self.doubt(Doubt::ChangesVariableInLoop);
        }
        let certainty = if self.is_conditional { Certainty::Unknown } else { Certainty::Literal };
        self.variables.insert(name.into(), value.at_best(certainty));
    }

    /// `[ … ]` and `[[ … ]]`, where arithmetic and `-v` can run what a value holds.
    fn test(&mut self, node: Node, source: &str) {
        const OPERATORS: &[&str] = &["[", "]", "[[", "]]", "!", "=", "==", "!=", "-a", "-o"];
        let mut waiting = children(node);
        let mut words = vec![Word::literal("test")];
        waiting.reverse();
        let is_double = text(node, source).starts_with("[[");
        while let Some(part) = waiting.pop() {
            let written = text(part, source);
            if matches!(part.kind(), "unary_expression" | "binary_expression") && !written.contains('\n') {
                waiting.extend(children(part).into_iter().rev());
            } else if part.kind() == "test_operator" && written.len() > 2 && is_double {
                self.doubt(Doubt::Arithmetic);
            } else if !(OPERATORS.contains(&written) || (is_double && ["&&", "||"].contains(&written))) {
                words.extend(self.words(&[part], source, true));
            }
        }
        self.call(&[], &words, None);
    }

    fn command(&mut self, node: Node, source: &str, trailing: &[Node], mut input: Printed) -> Printed {
        let mut settings = Vec::new();
        let mut arguments = Vec::new();
        let mut redirects = Vec::new();
        for part in children(node) {
            match part.kind() {
                "variable_assignment" => {
                    let (name, value) = self.assigned(part, source);
                    settings.push(Word { text: format!("{name}={}", value.text), ..value });
                }
                "subshell" => {
                    self.unreadable();
                    self.statement(part, source, &[], None);
                }
                kind if kind.ends_with("_redirect") => redirects.push(part),
                _ => arguments.push(part),
            }
        }
        redirects.extend(trailing);
        let mut words = self.words(&arguments, source, true);
        for redirect in redirects.iter() {
            self.redirect(*redirect, source, &mut words, &mut input);
        }
        let printed = self.call(&settings, &words, input);
        // An error message that joins the output is no file name.
        let joins_streams = redirects.iter().any(|redirect| text(*redirect, source).contains(">&"));
        let printed = if joins_streams { None } else { printed };
        self.after_here_documents(&redirects, source, printed)
    }

    /// Expands nodes into words, and judges their substitutions. Nodes that touch are one word to bash.
    pub fn words(&mut self, nodes: &[Node], source: &str, splits: bool) -> Vec<Word> {
        let mut words = Vec::new();
        for touching in nodes.chunk_by(|a, b| a.end_byte() == b.start_byte()) {
            let (start, end) = (touching[0].start_byte(), touching[touching.len() - 1].end_byte());
            let found: Vec<_> = touching.iter().flat_map(|node| self.substitutions(*node, source)).collect();
            let substitutions =
                found.into_iter().map(|(from, to, output)| (from - start, (to - start, output))).collect();
            let here = self.current_folder();
            self.variables.insert("PWD".into(), here);
            let scope = Scope { variables: &self.variables, substitutions: &substitutions, splits };
            let expansion = word::expand(source.get(start..end).unwrap_or_default(), &scope);
            if let Some(doubt) = expansion.doubt {
                self.doubt(doubt);
            }
            if expansion.words.iter().any(Word::has_huge_range) {
                self.doubt(Doubt::HugeBraces);
            }
            words.extend(expansion.words);
        }
        words
    }

    /// What `pwd` would print. It is a guess if several folders are possible.
    pub fn current_folder(&self) -> Word {
        let first =
            Word::literal(self.around.folders.first().map(|folder| folder.to_string_lossy()).unwrap_or_default());
        if self.around.folders.len() == 1 { first } else { first.at_best(Certainty::Unknown) }
    }

    /// Judges the commands inside a word. Gives the start, end and output of each.
    pub fn substitutions(&mut self, word: Node, source: &str) -> Vec<(usize, usize, Word)> {
        let mut waiting = vec![word];
        let mut found = Vec::new();
        while let Some(node) = waiting.pop() {
            // Inside quotes, the grammar counts the spaces before a substitution as part of it.
            let written = text(node, source).trim_start();
            let output = match node.kind() {
                "command_substitution" | "process_substitution" => self.substitution(node, written, source),
                "arithmetic_expansion" if written.chars().all(|c| c.is_ascii_digit() || "$() +-*/%".contains(c)) => {
                    Word::unknown("0")
                }
                _ => {
                    waiting.extend(children(node).into_iter().rev());
                    continue;
                }
            };
            found.push((node.end_byte() - written.len(), node.end_byte(), output));
        }
        found
    }

    fn substitution(&mut self, node: Node, written: &str, source: &str) -> Word {
        // Bash takes the backslashes out of backquotes before it parses them.
        let is_requoted = written
            .strip_prefix('`')
            .is_some_and(|inner| inner.contains(['\\', '#']) || inner.matches('`').count() != 1);
        if is_requoted || written.starts_with("$((") || !tree::gaps_are_blank(node, source) {
            self.unreadable();
        }
        let printed = self.in_subshell(|walker| walker.sequence(&children(node), source));
        match node.kind() {
            "process_substitution" => Word::literal("/dev/stdin"),
            _ => printed.unwrap_or_else(|| Word::unknown("$(…)")),
        }
    }
}
