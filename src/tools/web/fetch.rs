//! `web_fetch`.

use std::sync::Arc;

use async_trait::async_trait;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::download::{Download, Downloader};
use super::{MAX_BODY_BYTES, address, html, timed_out};
use crate::i18n::{Message, message};
use crate::policy::{Access, Reason};
use crate::prompt::{Prompts, template};
use crate::protocol::{Outcome, ToolKind, ToolSpec};
use crate::text::{Charset, head, one_line};
use crate::tools::paging::Page;
use crate::tools::untrusted;
use crate::tools::{Call, CallContext, Output, TimeLimit, Tool, ToolError, blocking, image, parse_arguments, spec_of};

/// How much of an error page is worth reading.
const ERROR_PAGE_CHARS: usize = 600;
/// How far into a page its `<meta>` charset is looked for.
const META_BYTES: usize = 4096;

#[derive(Deserialize, JsonSchema)]
struct Args {
    url: String,
    page: Option<usize>,
}

struct Document {
    asked: Url,
    reached: Url,
    text: String,
    cut: bool,
}

/// The latest document, so that its later pages come from the same text as its first.
type Latest = Arc<Mutex<Option<Arc<Document>>>>;

/// The tool that fetches a URL, and gives the model its text a page at a time, or its image.
#[derive(Default)]
pub struct WebFetch(Latest);

struct Fetch {
    url: Url,
    page: Option<usize>,
    needs_consent: bool,
    latest: Latest,
}

impl Tool for WebFetch {
    fn kind(&self) -> ToolKind {
        ToolKind::Web
    }

    fn spec(&self, prompts: &Prompts) -> ToolSpec {
        spec_of::<Args>(template!("tools/web_fetch"), prompts)
    }

    fn prepare(&self, arguments: &str, cx: &CallContext) -> Result<Box<dyn Call>, ToolError> {
        let Args { url, page } = parse_arguments(arguments)?;
        let url = address::parse(&url)?;
        let is_allowed = address::is_allowed(&url, &cx.config.settings.web.allow_private);
        let needs_consent = address::is_plainly_private(&url) && !is_allowed;
        Ok(Box::new(Fetch { url, page, needs_consent, latest: self.0.clone() }))
    }
}

#[async_trait]
impl Call for Fetch {
    fn summary(&self) -> Message {
        self.url.to_string().into()
    }

    fn access(&self) -> Access {
        let host = self.url.host_str().unwrap_or_default();
        if self.needs_consent {
            return Access::Consent(Reason::PrivateHost(host.into()));
        }
        Access::External { rule: host.into(), is_host: true, may_write: false }
    }

    /// It keeps its own time, which stops while the user is asked.
    fn time_limit(&self) -> TimeLimit {
        TimeLimit::None
    }

    async fn run(self: Box<Self>, cx: &CallContext) -> Result<Output, ToolError> {
        cx.cancel.run_until_cancelled(self.fetch(cx)).await.unwrap_or_else(|| Ok(Output::default()))
    }
}

impl Fetch {
    async fn fetch(&self, cx: &CallContext) -> Result<Output, ToolError> {
        let known = self.latest.lock().clone().filter(|known| known.asked == self.url && self.page > Some(1));
        if let Some(document) = known {
            return self.show(&document, cx);
        }
        let download = Downloader::new(cx, self.needs_consent.then_some(&self.url)).get(self.url.clone()).await?;
        let reached = download.url.clone();
        let status = download.status;
        let cut = download.cut;
        if status.is_success() && !cut && ::image::guess_format(&download.body).is_ok_and(|kind| kind.reading_enabled())
        {
            let capabilities = cx.capabilities;
            let picture = blocking(move || image::from_bytes(&download.body, &capabilities)).await?;
            let text = untrusted::mark(&cx.prompts, reached.as_str(), "[image]");
            return Ok(Output { images: vec![picture], ..Output::text(text) });
        }
        let reading = blocking(move || readable(&download));
        let text = tokio::time::timeout(cx.config.settings.web.fetch_time(), reading).await;
        let text = text.map_err(|_| timed_out(reached.host_str().unwrap_or_default()))?;
        if !status.is_success() {
            let said = text.unwrap_or_default();
            let said = untrusted::mark(&cx.prompts, reached.as_str(), head(&said, ERROR_PAGE_CHARS));
            return Ok(Output::with_outcome(
                Outcome::Error,
                message!("Error: the server answered HTTP %{status}.\n%{said}", status, said),
            ));
        }
        let document = Arc::new(Document { asked: self.url.clone(), reached, text: text?, cut });
        *self.latest.lock() = Some(document.clone());
        self.show(&document, cx)
    }

    fn show(&self, document: &Document, cx: &CallContext) -> Result<Output, ToolError> {
        if document.text.trim().is_empty() {
            return Ok(Output::text(
                message!("The page has no text. If scripts fill it in, it needs the browser (/browser).").to_string(),
            ));
        }
        let page = Page::of(&document.text, self.page, cx.output_chars())?;
        let mut text = untrusted::mark(&cx.prompts, document.reached.as_str(), page.text) + &page.footer();
        if document.cut {
            text += &format!(
                "\n{}",
                message!("[Only the first %{number} MiB were downloaded.]", number = MAX_BODY_BYTES >> 20)
            );
        }
        Ok(Output { bounded: true, ..Output::text(text) })
    }
}

fn readable(download: &Download) -> Result<String, ToolError> {
    let Download { url, content_type, body, .. } = download;
    let text = if body.starts_with(b"%PDF-") { None } else { decode(body, content_type) };
    let text = text.ok_or_else(|| {
        let kind = one_line(content_type, 60);
        ToolError::new(message!(
            "It is not text (%{kind}). Download it with a command, and use a program that reads it.",
            kind
        ))
    })?;
    let start = head(text.trim_start(), 14).to_lowercase();
    let looks_like_html = start.starts_with("<!doctype html") || start.starts_with("<html");
    let is_html = content_type.contains("html") || (!content_type.starts_with("text/") && looks_like_html);
    Ok(if is_html { html::to_markdown(&text, url) } else { text })
}

/// Takes the header's charset, then the page's own, but only one that the bytes bear out.
fn decode(body: &[u8], content_type: &str) -> Option<String> {
    let detected = Charset::detect(body)?;
    let is_surely_utf8 = detected.encoding == UTF_8 && !body.is_ascii();
    let start = String::from_utf8_lossy(body.get(..META_BYTES).unwrap_or(body)).to_lowercase();
    let mut declared: Vec<_> = [content_type, &start].into_iter().filter_map(declared_charset).collect();
    // Servers claim Latin-1 by default, and any bytes fit it.
    declared.sort_by_key(|encoding| *encoding == WINDOWS_1252);
    let fits = |encoding: &&'static Encoding| {
        let text = encoding.decode_without_bom_handling(body).0;
        text.matches('\u{fffd}').count() * 100 <= text.chars().filter(|c| !c.is_ascii()).count()
    };
    let encoding = if detected.bom || is_surely_utf8 { None } else { declared.into_iter().find(fits) };
    Some(encoding.unwrap_or(detected.encoding).decode(body).0.into_owned())
}

fn declared_charset(text: &str) -> Option<&'static Encoding> {
    let value = text.split_once("charset=")?.1.trim_start_matches(['"', '\'', ' ']);
    let label = value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
    Encoding::for_label_no_replacement(label.as_bytes()).filter(|encoding| encoding.output_encoding() == *encoding)
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, GBK, SHIFT_JIS};

    use super::*;

    #[test]
    fn the_charset_comes_from_whichever_source_is_right() {
        let cases = [
            (GBK, "text/html; charset=gb2312", "库存不足"),
            (GBK, "text/html; charset=utf-8", "库存不足"),
            (GBK, "text/html", "库存不足"),
            (GBK, "text/html; charset=iso-8859-1", "<meta charset=gbk>库存不足"),
            (BIG5, "text/html", "<meta http-equiv=Content-Type content=\"text/html; charset=Big5\">庫存不足"),
            (SHIFT_JIS, "text/html; charset=\"shift_jis\"", "在庫がありません"),
            (WINDOWS_1252, "text/plain; charset=iso-8859-1", "crème brûlée"),
            (UTF_8, "text/html; charset=iso-8859-1", "<meta charset=gbk>库存不足"),
        ];
        for (encoding, content_type, text) in cases {
            assert_eq!(decode(&encoding.encode(text).0, content_type).as_deref(), Some(text), "{content_type}");
        }
    }
}
