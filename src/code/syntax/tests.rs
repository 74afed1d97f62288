use super::*;

fn found(name: &str, before: Option<&str>, after: &str) -> Vec<String> {
    let problems = brought_in(name.as_ref(), before, after);
    problems.iter().map(|problem| format!("{}:{} {}", problem.line, problem.column, problem.message)).collect()
}

/// A file's name and sound text, a slip in it, and the start of what is reported.
const SLIPS: &[(&str, &str, &str, &str, &str)] = &[
    ("A.java", "class A {\n  int f() {\n    return 1;\n  }\n}\n", "1;", "1", "3:13 missing `;`"),
    ("A.java", "class A {\n  int a = 1; // a\n  // b\n  int b;\n}\n", "1;", "1", "2:12 missing `;`"),
    ("a.rs", "fn f() {\n    let 名 = g(1);\n}\n", "1)", "1", "2:16 missing `)`"),
    ("a.py", "x = 1\ndef f(a):\n    return a\n", "):", ")", "2:"),
    ("a.py", "x = 1\ny = g(2)\nz = 3\n", "2)", "2", "2:"),
    ("a.py", "def f(a):\n    return a\n", "    return", "return", "1:10 expected an indented block"),
    ("a.py", "def f(a):\n    b = a\n    return b\n", "    return", "      return", "3:7 the indentation"),
    ("a.py", "def f(a):\n    b = a\n    return b\n", "    return", "  return", "3:3 the indentation"),
    ("a.py", "try:\n    f()\nfinally:\n    g()\n", "finally:", "if a:", "1:1"),
    ("a.py", "if a:\n    b\nelse:\n    c\n", "else", "  else", "3:3 the indentation"),
    ("a.py", "a = 1\nb = \\\n  2\n", " 1", "", "1:4 missing value"),
    ("a.sh", "echo a\necho b\n", "echo b", "fi", "2:1 `fi` is out of place"),
    ("a.go", "package a\n\nfunc f() int {\n\treturn g(1)\n}\n", "1)", "1", "4:"),
    ("a.js", "const a = 1;\nconst b = [1, 2];\n", "2]", "2", "2:"),
    ("a.jsx", "const a = <p>hi</p>;\n", "a =", "a = =", "1:"),
    ("a.ts", "let a = 1;\nfunction f(a: number): void {}\n", "number)", ")", "2:"),
    ("a.ts", "interface A<in out T> {\n  (a: T): T\n  <B>(b: B): B\n}\nlet a = f(1);\n", "1)", "1", "5:"),
    ("a.rs", "fn f(a: A<-1>) {\n    str![1];\n    g(1);\n}\n", "1);", "1;", "3:"),
    ("a.tsx", "const a: P = <p>{b}</p>;\n", "{b}", "{b", "1:"),
    ("a.c", "#include <stdio.h>\nint main(void) {\n  int a = 1;\n  return a;\n}\n", "1;", "1", "3:12 missing `;`"),
    ("a.c", "int f(void) {\n  return MAX;\n}\n", "MAX;", "MAX + ;", "2:"),
    ("a.c", "API int f(void) {\n  puts(\"}\");\n}\n", "\n}", "", "1:17 `{` is not closed"),
    ("a.h", "#ifndef A\n#define A\nint f(int a);\n#endif\n", "a)", "a", "3:6 `(` is not closed"),
    ("a.cpp", "auto s = R\"x()\")x\";\nint n = 1'000;\nauto t = \"a\";\n", "a\";", "a;", "3:10 the string is not"),
    ("a.cpp", "int f() {\n  std::vector<int> v{1};\n  return v[0];\n}\n", "0];", "0]", "3:14 missing `;`"),
    ("a.sh", "if true; then\n  echo hi\nfi\n", "fi\n", "", "2:10 missing `fi`"),
    ("a.json", "{\n  \"名\": 1, \"b\": 2\n}", "1,", "1", "2:10 expected `,` or `}`"),
    ("a.json", "{\n  \"a\": 1\n}", "1", "1,", "3:1"),
    ("tsconfig.json", "{\n  // 注\n  \"a\": \"//\",\n}", "\"a\":", "\"a\"", "3:7 expected `:`"),
    ("a.toml", "[a]\nb = 1\nc = 2\n", "c =", "b =", "3:1 duplicate key"),
    ("a.xml", "<a>\n  <名>1</名>\n  <b/>\n</a>\n", "</名>", "</c>", "2:7 expected `</名>`"),
    ("a.xml", "<?xml version=\"1.0\"?>\n<a>\n  <b/>\n</a>\n", "</a>", "", "2:1 `<a>` is not closed"),
    ("a.xml", "<a>\n  x &lt; 1\n</a>\n", "&lt;", "<", "2:5 `<` starts no tag"),
    ("a.xml", "<a>\n  x &amp; y\n</a>\n", "&amp;", "&", "2:5 `&` starts no known entity"),
    ("a.xml", "<a>\n<b c=\"d?e&amp;f\"/>\n</a>\n", "&amp;", "&", "2:1 `&` starts no known entity"),
    ("a.csproj", "<a>\n<b c=\"1\" d=\"2\"/>\n</a>\n", "d=", "c=", "2:1 duplicated attribute"),
    ("a.xml", "<!DOCTYPE a SYSTEM \"a.dtd\">\n<a>&own;</a>\n", "</a>", "</a>\n<b/>", "3:1 a second root"),
    ("a.yml", "a:\n  b: 1\n  c: 2\n", "  c", " c", "3:"),
    ("a.yaml", "a: !Ref b\n---\na: ${{ c }}\nd: [1]\ne: \"{{ f }}\"\n", "d: [1]", "d: 1: 2", "4:"),
    ("a.yml", "a: &a {b: 1}\nc:\n  <<: *a\n  b: @project.version@\nd: 1\n", "d:", "a:", "5:1 duplicate key `a`"),
    ("a.vue", "<template>\n<p>{{ (名 }}</p>\n</template>\n<script>\nf(1);\n</script>\n", "1)", "1", "5:4 missing `)`"),
    ("a.vue", "<script setup lang=\"ts\" generic=\"T extends A<B>\">\nlet a: T = f(1);\n</script>", "1)", "1", "2:"),
];

#[test]
fn each_language_reports_a_slip_where_it_is_and_nothing_on_sound_text() {
    let mut wrong = Vec::new();
    for (name, sound, old, new, expected) in SLIPS {
        for dress in [|text: &str| text.to_string(), |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            if name.ends_with(".sh") && dress(sound).contains('\r') {
                continue;
            }
            let (sound, broken) = (dress(sound), dress(&sound.replace(old, new)));
            let reports = [found(name, None, &sound), found(name, Some(&sound), &broken)];
            if !reports[0].is_empty() || !reports[1].first().is_some_and(|first| first.starts_with(expected)) {
                wrong.push(format!("{broken:?}: {reports:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_old_error_is_not_reported_when_it_moves_but_a_second_one_is() {
    let before = "class A {\n  int a = 1\n  int b = 2;\n}\n";
    let moved = format!("// one\n// two\n{before}");
    assert_eq!(found("A.java", Some(before), &moved), [""; 0]);
    assert_eq!(found("A.java", Some(before), &before.replace("a = 1", "a = 100")), [""; 0]);
    assert_eq!(found("A.java", Some(before), &moved.replace("2;", "2")), ["5:12 missing `;`"]);
}

#[test]
fn fixing_the_first_error_does_not_blame_the_edit_for_the_next() {
    let before = "[\n1 2,\n3,\n4,\n5,\n6 7\n]";
    assert_eq!(found("a.json", Some(before), &before.replace("1 2", "1")), [""; 0]);
}

#[test]
fn dialects_and_macros_raise_no_alarm() {
    let branches = "#ifdef A\nint f(int a) {\n#else\nint f(void) {\n#endif\n  return '{';\n}\n";
    for text in [branches, "EXPORT int CALL f(void) NOTHROW;\n", "#if 0\nit's ( not code\n#endif\n"] {
        assert_eq!(found("a.c", None, text), [""; 0], "{text}");
    }
    assert_eq!(found("a.json", Some("{ // c\n}"), "{ // c\n\"a\": 1, /* d */ }"), [""; 0]);
    assert_eq!(found("a.sh", None, "#!/bin/zsh\nfor a (1 2) echo $a\n"), [""; 0]);
    assert_eq!(found("a.txt", None, "((("), [""; 0]);
    assert_eq!(found("a.jsx", None, "f(<i class={[a, 'b']} />)\n"), [""; 0]);
    assert_eq!(found("a.yaml", None, "{{- if .Values.a }}\nb: {{ .Values.b }}\n{{- end }}\n"), [""; 0]);
    assert_eq!(found("a.xml", None, "<a>{% if b < 1 %}<c/>{% endif %}</a>"), [""; 0]);
    assert_eq!(found("a.vue", None, "<script lang=\"coffee\">\nf = (a) -> a\n</script>"), [""; 0]);
    assert_eq!(
        found("a.vue", None, "<!--\n<script>(</script> -->\n<script src=\"a.js\" />\n<style>(</style>"),
        [""; 0]
    );
}

#[test]
fn deep_data_and_nested_aliases_are_checked_without_being_built() {
    assert_eq!(found("a.xml", None, &format!("{}{}", "<a>".repeat(50_000), "</a>".repeat(50_000))), [""; 0]);
    assert_eq!(found("a.yml", None, &format!("{}a\n", "- ".repeat(50_000))), [""; 0]);
    let aliases: String = (1..60).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert_eq!(found("a.yml", None, &format!("k0: &a0 x\n{aliases}")), [""; 0]);
}

#[test]
fn no_damage_makes_a_check_panic_and_an_unchanged_file_brings_in_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    let noise: Vec<_> = "{}()\"'\\#/*\n\r名 R0".chars().collect();
    for (name, sound, ..) in SLIPS.repeat(10) {
        let mut chars: Vec<_> = sound.chars().collect();
        for _ in 0..3 {
            chars.insert(random.usize(..=chars.len()), noise[random.usize(..noise.len())]);
        }
        let text: String = chars.into_iter().collect();
        let lines = text.split('\n').count();
        assert!(brought_in(name.as_ref(), Some(sound), &text).iter().all(|it| it.line <= lines), "{text}");
        assert_eq!(found(name, Some(&text), &text), [""; 0]);
    }
}
