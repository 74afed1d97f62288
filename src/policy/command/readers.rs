//! The table of programs that only read, with the options that make them do more.

use super::findings::Doubt;
use super::options::{Argument, any_gives, gives, listed, operands, parse};
use super::surroundings::Surroundings;
use super::word::names_a_secret_variable;
use super::{Certainty, Word, git, scripts};

/// Why a program's arguments are not proven harmless.
pub struct Objection {
    pub doubt: Doubt,
    pub may_write: bool,
    pub rule_scope: RuleScope,
}

/// How much of a call an allow rule has to name.
pub enum RuleScope {
    Program,
    /// The words up to this one.
    Argument(String),
    Everything,
}

/// `Ok` if a call is proven to only read what it may, or else the objection to it.
pub type Proof = Result<(), Objection>;

impl Objection {
    /// The program is not known to only read.
    pub fn unknown(name: &str) -> Self {
        let doubt = Doubt::Unknown(name.into());
        Self { doubt, may_write: true, rule_scope: RuleScope::Program }
    }

    /// This argument may make the program write or run something.
    pub fn acts(program: &str, argument: &str) -> Self {
        let doubt = Doubt::ActingArgument { program: program.into(), argument: argument.into() };
        Self { may_write: true, ..Self::reads(doubt, argument) }
    }

    /// This argument names something that may be read only with approval.
    pub fn reads(doubt: Doubt, argument: &str) -> Self {
        Self { doubt, may_write: false, rule_scope: RuleScope::Argument(argument.into()) }
    }

    /// The word's value is known only when the command runs.
    pub fn unseen(word: &Word, may_write: bool) -> Self {
        let doubt = Doubt::UnknownValue(word.text.clone());
        Self { may_write, ..Self::reads(doubt, &word.text) }
    }

    /// The call prints the environment, which may hold secrets.
    pub fn shows_environment() -> Self {
        Self { doubt: Doubt::ShowsEnvironment, may_write: false, rule_scope: RuleScope::Everything }
    }
}

/// What a program takes its operands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    Paths,
    /// Never opened as files.
    Text,
    /// A pattern or a script, unless an option gives it, and then paths.
    PatternThenPaths,
    /// A second one is written to.
    OnePath,
}

/// A row of the table of programs that only read. The lists are separated by spaces.
#[derive(Clone, Copy)]
pub struct Reader {
    pub programs: &'static str,
    pub operands: Operands,
    /// Options that write or run something.
    pub acting: &'static str,
    /// Options that take a value which is no path.
    pub valued: &'static str,
}

const fn reader(programs: &'static str, operands: Operands, acting: &'static str, valued: &'static str) -> Reader {
    Reader { programs, operands, acting, valued }
}

pub const SEARCH_VALUES: &str =
    "-e -f -A -B -C -m --regexp --file --max-count --context --include --exclude --exclude-dir";
const RG_VALUES: &str = "-e -f -g -A -B -C -m -t -T -r -M -j -d --regexp --file --glob --iglob --type --type-not \
                         --replace --max-count --max-depth --sort";

const READERS: &[Reader] = &[
    reader(
        "cat tac rev ls dir wc du df stat nl od hexdump strings fold fmt expand unexpand comm cmp readlink realpath \
         md5sum sha1sum sha256sum sha512sum shasum b2sum cksum column join",
        Operands::Paths,
        "",
        "",
    ),
    reader(
        "echo true false : pwd whoami id groups uname arch nproc uptime free sleep seq yes basename dirname tr expr \
         which type whereis locale getconf tty exit wait pgrep",
        Operands::Text,
        "",
        "",
    ),
    reader("head tail", Operands::Paths, "", "-n -c"),
    reader("cut paste", Operands::Paths, "", "-d -f -c -b --delimiter --output-delimiter"),
    reader("diff", Operands::Paths, "", "-U -I -x"),
    reader("grep egrep fgrep", Operands::PatternThenPaths, "", SEARCH_VALUES),
    reader("rg", Operands::PatternThenPaths, "--pre --hostname-bin --search-zip -z", RG_VALUES),
    reader("fd fdfind", Operands::PatternThenPaths, "-x -X --exec --exec-batch", "-e -t -d -E"),
    reader("jq", Operands::PatternThenPaths, "", "--indent"),
    reader("sed", Operands::PatternThenPaths, "-i -I -f -l --in-place --file", "-e --expression"),
    reader("awk gawk mawk", Operands::PatternThenPaths, "", "-F -v"),
    reader("sort", Operands::Paths, "-o -T --output --compress-program --temporary-directory", "-t -k"),
    reader("uniq", Operands::OnePath, "", "-f -s -w"),
    reader("xxd", Operands::OnePath, "-r", "-l -s -c -g"),
    reader("base64", Operands::Paths, "-o --output", "-w"),
    reader("tree", Operands::Paths, "-o -R", ""),
    reader("file", Operands::Paths, "-C -z -Z -p --compile --uncompress-noreport --preserve-date", ""),
    reader("test [", Operands::Paths, "-v -R", ""),
    reader("date", Operands::Paths, "-s --set", "-d --date"),
    reader("printf printenv ps hostname set", Operands::Text, "", ""),
];

/// Asked for their version, they do nothing else.
const VERSIONED: &str = "cargo rustc node npm python python3 pip pip3 go java javac gcc g++ cc clang make cmake ruby \
                         perl php bash docker uv deno bun";
/// Of the options that take a value, those whose value names files.
const NAMING_FILES: &str = "-f -g --file --glob --iglob --include";

/// Whether a variable sets only the locale, the time zone, colours or the terminal's size.
pub fn is_harmless_variable(name: &str) -> bool {
    name.starts_with("LC_") || listed("LANG LANGUAGE TZ NO_COLOR COLUMNS LINES", name)
}

/// Proves that a program only reads with these arguments, and reads nothing that needs approval.
pub fn prove(program: &str, arguments: &[Word], around: &Surroundings) -> Proof {
    let texts: Vec<_> = arguments.iter().map(|word| word.text.as_str()).collect();
    let asks_version = matches!(
        (program, texts.as_slice()),
        (_, ["--version"])
            | ("go", ["version"])
            | ("java", ["-version"])
            | ("node" | "npm", ["-v"])
            | ("python" | "python3" | "cargo" | "rustc", ["-V"])
    );
    if asks_version && listed(VERSIONED, program) && arguments.iter().all(Word::is_literal) {
        return Ok(());
    }
    match (program, READERS.iter().find(|reader| listed(reader.programs, program))) {
        ("git", _) => git::prove(arguments, around),
        (_, Some(reader)) => reader.prove(program, arguments, around),
        (_, None) => Err(Objection::unknown(program)),
    }
}

impl Reader {
    /// Checks the arguments against this row: no option may act, and no path may need approval.
    pub fn prove(&self, program: &str, arguments: &[Word], around: &Surroundings) -> Proof {
        if self.operands == Operands::Text {
            return prove_text(program, arguments);
        }
        let can_act = !self.acting.is_empty() || self.operands == Operands::OnePath || program.ends_with("awk");
        for word in arguments {
            let is_name = word.certainty == Certainty::Found || (word.certainty == Certainty::Listed && !can_act);
            if !word.is_literal() && (!is_name || self.operands == Operands::OnePath) {
                return Err(Objection::unseen(word, can_act));
            }
        }
        let arguments = expanded(arguments, around)?;
        // Every word is looked at, since what seems a value or follows `--` may be an option after all.
        if let Some(acting) = arguments.iter().find(|word| gives(&word.text, self.acting, self.valued)) {
            return Err(Objection::acts(program, &acting.text));
        }
        self.prove_operands(program, &arguments)?;
        self.paths(program, &arguments).into_iter().try_for_each(|(at, path)| {
            let word = &arguments[at];
            around.objection(path).map_or(Ok(()), |why| Err(Objection::reads(why, &word.text)))
        })
    }

    fn has_pattern_operand(&self, program: &str, arguments: &[Word]) -> bool {
        let options = match program {
            "jq" => "-f --from-file",
            "fd" | "fdfind" | "awk" | "gawk" | "mawk" => "",
            "rg" => "-e -f --regexp --file --files",
            "sed" => "-e --expression",
            _ => "-e -f --regexp --file",
        };
        self.operands == Operands::PatternThenPaths
            && !arguments.iter().any(|word| gives(&word.text, options, self.valued))
    }

    /// All that may be a path, each with the index of its word.
    fn paths<'a>(&self, program: &str, arguments: &'a [Word]) -> Vec<(usize, &'a str)> {
        let mut paths = Vec::new();
        let mut skips_pattern = self.has_pattern_operand(program, arguments);
        for (at, argument) in parse(arguments, self.valued) {
            match argument {
                Argument::Operand(_) if std::mem::take(&mut skips_pattern) => {}
                Argument::Operand(path) => paths.push((at, path)),
                Argument::Option { name, .. } if listed(self.valued, &name) && !listed(NAMING_FILES, &name) => {}
                Argument::Option { value: Some(left_out), .. } if left_out.starts_with('!') => {}
                Argument::Option { value: Some(path), .. } => paths.push((at, path)),
                Argument::Option { .. } => {
                    let attached = arguments[at].text.trim_start_matches(|c: char| c == '-' || c.is_ascii_alphabetic());
                    // The digits of `tail -25` are a count.
                    if !attached.chars().all(|c| c.is_ascii_digit()) {
                        paths.push((at, attached));
                    }
                }
            }
        }
        paths
    }

    /// For the programs that an operand can make write.
    fn prove_operands(&self, program: &str, arguments: &[Word]) -> Proof {
        let given = operands(arguments, self.valued);
        let mut options = arguments.iter().filter(|word| word.text.starts_with('-'));
        // Some systems take whatever follows the first operand for the second.
        let second_operand = || {
            arguments.iter().skip_while(|word| given.first().is_none_or(|first| !std::ptr::eq(*word, *first))).nth(1)
        };
        let script_unless = |is_sound: fn(&str) -> bool| {
            given.first().copied().filter(|script| !script.is_literal() || !is_sound(&script.text))
        };
        let acting = match program {
            "sed" => return self.prove_sed(arguments),
            "uniq" => second_operand(),
            // It has long options with one dash, which would pass for clusters.
            "xxd" => options.find(|option| option.text.len() > 2).or_else(second_operand),
            "date" => given.iter().copied().find(|word| !word.text.starts_with('+')),
            "jq" => script_unless(scripts::jq_only_filters),
            "awk" | "gawk" | "mawk" => options
                .find(|option| !option.text.starts_with("-F") && option.text != "-v")
                .or_else(|| given.first().copied().filter(|script| script.is_glob))
                .or_else(|| script_unless(scripts::awk_only_prints)),
            _ => None,
        };
        acting.map_or(Ok(()), |word| Err(Objection::acts(program, &word.text)))
    }

    fn prove_sed(&self, arguments: &[Word]) -> Proof {
        // Where options end at the first operand, that is the script even if `-e` follows.
        let mut script_is_due = true;
        for (at, argument) in parse(arguments, self.valued) {
            let script = match argument {
                Argument::Option { name, value } if listed(self.valued, &name) => value,
                Argument::Option { name, .. }
                    if name.starts_with("--") && !listed("-- --quiet --regexp-extended", &name) =>
                {
                    Some("w")
                }
                Argument::Operand(script) if script_is_due => Some(script),
                _ => continue,
            };
            script_is_due = false;
            if !arguments[at].is_plain() || !script.is_some_and(scripts::sed_only_prints) {
                return Err(Objection::acts("sed", &arguments[at].text));
            }
        }
        Ok(())
    }
}

fn prove_text(program: &str, arguments: &[Word]) -> Proof {
    let is_harmless: fn(&str) -> bool = match program {
        "printenv" | "set" if arguments.is_empty() => return Err(Objection::shows_environment()),
        "printenv" => |name| !name.starts_with('-') && !names_a_secret_variable(name),
        "printf" => scripts::printf_only_prints,
        // Without a dash, `e` shows each process's environment.
        "ps" => |text| !text.contains('E') && (!text.contains('e') || text.starts_with('-') || text.contains(',')),
        "hostname" => |text| listed("-s -f -I", text),
        "set" => |text| listed("-e -u -x -eu -ex -eux -o -eo -euo -euxo pipefail", text),
        // `-p` assigns to a variable.
        "wait" => |text| !text.starts_with('-'),
        _ => return Ok(()),
    };
    let mut deciding = arguments.iter().take(if program == "printf" { 1 } else { usize::MAX });
    let odd = deciding.find(|word| !word.is_plain() || !is_harmless(&word.text));
    odd.map_or(Ok(()), |word| Err(Objection::acts(program, &word.text)))
}

/// The arguments with each wildcard followed by its matches, since a file can be a secret, a link, or named `-o`.
pub fn expanded(arguments: &[Word], around: &Surroundings) -> Result<Vec<Word>, Objection> {
    let mut words = Vec::new();
    for word in arguments {
        words.push(word.clone());
        if word.is_glob && !matches!(word.certainty, Certainty::Found) {
            let matches = around.matches(&word.text).ok_or_else(|| Objection::unseen(word, true))?;
            words.extend(matches.into_iter().map(Word::unknown));
        }
    }
    Ok(words)
}

/// Whether a proven call prints nothing but names of files, given that its input `is_names`.
pub fn prints_names(program: &str, arguments: &[Word], is_names: bool) -> bool {
    let only_options = |allowed: &str| {
        let options = arguments.iter().filter_map(|word| word.text.strip_prefix('-'));
        options.flat_map(str::chars).all(|letter| letter.is_ascii_digit() || allowed.contains(letter))
    };
    let has = |word: &str| arguments.iter().any(|argument| argument.text == word);
    let begins = |word: &str| arguments.first().is_some_and(|first| first.text == word);
    let given = operands(arguments, if program == "head" || program == "tail" { "-n" } else { "" }).len();
    match program {
        "find" => !["-printf", "-ls", "-L", "-follow"].into_iter().any(has),
        "ls" => only_options("dtrSF"),
        "git" if begins("diff") => has("--name-only"),
        "git" => begins("ls-files") && !any_gives(arguments, "--format"),
        "rg" => ["--files", "-l"].into_iter().any(has),
        "grep" if arguments.first().is_some_and(|first| gives(&first.text, "-l", SEARCH_VALUES)) => true,
        "grep" => is_names && given == 1 && only_options("viEFz"),
        "sort" | "uniq" | "head" | "tail" => is_names && given == 0 && only_options("nruzV"),
        _ => false,
    }
}
