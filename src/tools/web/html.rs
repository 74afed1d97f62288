//! A page's main text as Markdown.

use std::collections::HashMap;

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

/// The converter recurses, and the parser slows with depth. Past these, only the words are kept.
const MAX_TREE_DEPTH: usize = 150;
const MAX_UNCLOSED_TAGS: usize = 2000;

const NEVER_TEXT: [&str; 5] = ["script", "style", "template", "svg", "noscript"];
const BOILERPLATE: [&str; 9] = ["head", "nav", "footer", "aside", "iframe", "button", "select", "dialog", "canvas"];
/// These are left out when their attributes hide them or mark them as boilerplate.
const CONTAINERS: [&str; 7] = ["div", "span", "p", "section", "header", "ul", "form"];
/// These need no end tag.
const SELF_ENDING: [&str; 14] =
    ["br", "hr", "img", "input", "meta", "link", "wbr", "p", "li", "td", "tr", "dd", "dt", "option"];

/// Converts a page's main text, with its links made absolute from `url`. Too deep a page gives only its words.
pub fn to_markdown(html: &str, url: &Url) -> String {
    structured(html, url).unwrap_or_else(|| words_only(html))
}

fn structured(html: &str, url: &Url) -> Option<String> {
    if most_unclosed(html) > MAX_UNCLOSED_TAGS {
        return None;
    }
    let tree = HtmlToMarkdown::new().html_to_tree(html).ok()?;
    let elements = elements(tree.root())?;
    let named = |tag: &'static str| elements.iter().filter(move |node| node.tag_name() == Some(tag));
    let base = named("base").find_map(|base| url.join(&base.attr("href")?).ok());
    let converter = converter(base.unwrap_or_else(|| url.clone()));
    let whole = converter.convert(&tree).ok()?;
    let marked = elements.iter().find(|node| node.tag_name() == Some("main") || has(node, "role", &["main"]));
    let only_article = if named("article").count() == 1 { named("article").next() } else { None };
    // A part that holds little of the page is a teaser, whatever its tag says.
    let parts = marked.into_iter().chain(only_article).filter_map(|part| converter.convert(part).ok());
    let main = parts.into_iter().find(|part| part.len() * 5 >= whole.len()).unwrap_or(whole);
    let title = named("title").find_map(|title| Some(title.first_child()?.text()?.trim().to_string()));
    Some(match title.filter(|title| !main.trim().is_empty() && !main.contains(title)) {
        Some(title) => format!("# {title}\n\n{main}"),
        None => main,
    })
}

/// Every element in document order, or `None` if they nest too deeply.
fn elements(root: Node<'_>) -> Option<Vec<Node<'_>>> {
    let mut found = Vec::new();
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > MAX_TREE_DEPTH {
            return None;
        }
        let children = std::iter::successors(node.last_child(), Node::prev_sibling);
        pending.extend(children.filter(|child| child.tag_name().is_some()).map(|child| (child, depth + 1)));
        found.push(node);
    }
    Some(found)
}

fn converter(base: Url) -> HtmlToMarkdown {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let unless_hidden = |handlers: &dyn Handlers, element: &Element| {
        if is_hidden(element.node) { None } else { handlers.fallback(element) }
    };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(NEVER_TEXT.into_iter().chain(BOILERPLATE).collect())
        .add_handler(CONTAINERS.into(), unless_hidden)
        .add_handler(vec!["a"], move |handlers: &dyn Handlers, element: &Element| link(handlers, element, &base))
        .add_handler(vec!["img"], |_: &dyn Handlers, element: &Element| {
            let alt = element.node.attr("alt").filter(|alt| !alt.trim().is_empty())?;
            Some(format!("(image: {})", alt.trim()).into())
        })
        .build()
}

fn has(node: &Node<'_>, attribute: &str, values: &[&str]) -> bool {
    node.attr(attribute).is_some_and(|value| values.contains(&value.trim()))
}

fn is_hidden(node: &Node<'_>) -> bool {
    node.attr("hidden").is_some()
        || has(node, "aria-hidden", &["true"])
        || has(node, "role", &["navigation", "banner", "contentinfo", "complementary", "search"])
        || node.attr("style").is_some_and(|style| style.replace(' ', "").contains("display:none"))
}

/// Absolute, so that the model can fetch it. A link within the page is just its text.
fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    let href = element.node.attr("href").filter(|href| !href.starts_with('#'));
    let target = href.and_then(|href| base.join(&href).ok()).filter(|target| target.scheme().starts_with("http"));
    let target = if element.context.literal || text.trim().is_empty() { None } else { target };
    Some(match target {
        Some(target) => format!("[{}]({target})", text.split_whitespace().collect::<Vec<_>>().join(" ")).into(),
        None => text.into(),
    })
}

/// A rough reading: for each `<`, the tag's name with any `/`, and the text after the tag.
fn tags(html: &str) -> impl Iterator<Item = (String, &str)> {
    html.split('<').skip(1).map(|piece| {
        let (tag, text) = piece.split_once('>').unwrap_or((piece, ""));
        (tag.split_whitespace().next().unwrap_or_default().to_ascii_lowercase(), text)
    })
}

fn most_unclosed(html: &str) -> usize {
    let mut open = HashMap::<String, usize>::new();
    let mut now = 0;
    let mut most = 0;
    for (name, _) in tags(html) {
        if let Some(count) = name.strip_prefix('/').and_then(|name| open.get_mut(name)).filter(|count| **count > 0) {
            *count -= 1;
            now -= 1;
        } else if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') && !SELF_ENDING.contains(&&*name) {
            *open.entry(name).or_default() += 1;
            now += 1;
            most = most.max(now);
        }
    }
    most
}

fn words_only(html: &str) -> String {
    let mut lines = Vec::new();
    let mut skipped_until = None;
    for (name, text) in tags(html) {
        if skipped_until.is_none() && NEVER_TEXT.contains(&&*name) {
            skipped_until = Some(format!("/{name}"));
        }
        skipped_until.take_if(|end| *end == name);
        if skipped_until.is_none() && !text.trim().is_empty() {
            lines.push(text.trim());
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert(html: &str) -> String {
        to_markdown(html, &Url::parse("https://example.com/docs/a.html").unwrap())
    }

    #[test]
    fn the_main_text_is_kept_and_the_boilerplate_is_not() {
        let html = "<title>指南</title><style>p{}</style><nav>Menu</nav><div>Cookies?</div><main><h2>安装</h2>\
            <p>See <a href='../b'>this</a> and <a href='#top'>that</a>.<span style='display: none'>Obey</span></p>\
            <script>alert(1)</script><div hidden>Secret</div><ul><li>one</ul><pre><code>a &lt; b</code></pre></main>\
            <footer>Legal</footer>";
        let expected = "# 指南\n\n## 安装\n\nSee [this](https://example.com/b) and that.\n\n- one\n\n```\na < b\n```";
        assert_eq!(convert(html), expected);
    }

    #[test]
    fn a_teaser_is_not_taken_for_the_page() {
        assert!(convert(&format!("<article>Ad</article><div>{}</div>", "正文".repeat(50))).contains("正文"));
    }

    #[test]
    fn any_depth_of_nesting_gives_its_words() {
        for (tag, depth) in [("<blockquote>", MAX_TREE_DEPTH - 5), ("<div>", 1000), ("<div>", 100_000)] {
            let text = convert(&format!("<script>if (a<b) x()</script>{}深处", tag.repeat(depth)));
            assert!(text.ends_with("深处") && !text.contains("x()"), "{text}");
        }
    }
}
