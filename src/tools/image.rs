//! Pictures for a model that can see, scaled to its vendor's limits.

use std::fmt::Display;
use std::io::Cursor;
use std::path::Path;

use base64::Engine;
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Rgb, RgbImage};

use super::ToolError;
use crate::i18n::{Message, message};
use crate::protocol::Image;
use crate::provider::{Capabilities, ImageLimits};
use crate::workspace::read_limited;

const MAX_FILE_BYTES: u64 = 20 << 20;
const MAX_MEGAPIXELS: u64 = 50;
const JPEG_QUALITY: u8 = 85;

/// Whether the path's extension is that of an image format that we can decode. The file is not opened.
pub fn is_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Reads an image file and fits it to the model's limits. It blocks, and refuses for a model without vision.
pub fn load(path: &Path, capabilities: &Capabilities) -> Result<Image, ToolError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    require_vision(&name, capabilities)?;
    let bytes = read_limited(path, MAX_FILE_BYTES).map_err(Message::of);
    bytes.and_then(|bytes| fit(&bytes, capabilities.image_limits)).map_err(|cause| unusable(&name, &cause))
}

/// Fits an encoded image to the model's limits. It blocks, and refuses for a model without vision.
pub fn from_bytes(bytes: &[u8], capabilities: &Capabilities) -> Result<Image, ToolError> {
    require_vision(message!("The image"), capabilities)?;
    fit(bytes, capabilities.image_limits).map_err(|cause| unusable(message!("The image"), &cause))
}

fn require_vision(name: impl Display, capabilities: &Capabilities) -> Result<(), ToolError> {
    if capabilities.images {
        return Ok(());
    }
    Err(ToolError::new(message!(
        "%{name} is not sent: this model can't see images. Switch to a vision model with /model or, if this is one, \
         set \"images\": true for its provider in config.json.",
        name
    )))
}

fn unusable(name: impl Display, cause: &Message) -> ToolError {
    let cause = cause.map(|cause| cause.trim_end_matches('.').into());
    ToolError::new(message!(
        "%{name} can't be sent: %{cause}. Use a PNG, JPEG, GIF or WebP image within the limits.",
        name,
        cause
    ))
}

fn fit(bytes: &[u8], limits: ImageLimits) -> Result<Image, Message> {
    let damaged = |error: image::ImageError| message!("it is damaged or no image (%{error})", error);
    let format = image::guess_format(bytes).map_err(damaged)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_MEGAPIXELS * 1_000_000 {
        return Err(message!(
            "at %{width}×%{height} it is over the limit of %{limit} megapixels",
            width,
            height,
            limit = MAX_MEGAPIXELS
        ));
    }
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    // Decoded even if it fits: a damaged image in the history would fail every later request.
    let mut picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    let is_taken_everywhere = matches!(format, ImageFormat::Png | ImageFormat::Jpeg);
    let is_small = width.max(height) <= limits.side && bytes.len() <= limits.bytes as usize;
    if is_taken_everywhere && is_small && orientation == Orientation::NoTransforms {
        return Ok(attachment(format, bytes));
    }

    let mut side = width.max(height).min(limits.side);
    picture = scaled(picture, side);
    picture.apply_orientation(orientation);
    // PNG keeps the text of a screenshot sharp, so it is tried first for all but photos.
    let mut format = if format == ImageFormat::Jpeg { format } else { ImageFormat::Png };
    while side > 0 {
        let encoded = encode(&picture, format).map_err(damaged)?;
        if encoded.len() <= limits.bytes as usize {
            return Ok(attachment(format, &encoded));
        }
        if std::mem::replace(&mut format, ImageFormat::Jpeg) == ImageFormat::Jpeg {
            side = side * 3 / 4;
            picture = scaled(picture, side.max(1));
        }
    }
    Err(message!("it does not fit the limit of %{bytes} bytes", bytes = limits.bytes))
}

fn scaled(picture: DynamicImage, side: u32) -> DynamicImage {
    if picture.width().max(picture.height()) > side { picture.thumbnail(side, side) } else { picture }
}

fn encode(picture: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut encoded = Cursor::new(Vec::new());
    match format {
        ImageFormat::Jpeg => JpegEncoder::new_with_quality(&mut encoded, JPEG_QUALITY).encode_image(&on_white(picture)),
        _ => picture.write_to(&mut encoded, format),
    }?;
    Ok(encoded.into_inner())
}

/// JPEG has no transparency, and dropping it would put black text on black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let source = picture.to_rgba8();
    RgbImage::from_fn(source.width(), source.height(), |x, y| {
        let [red, green, blue, alpha] = source.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|channel| ((channel * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

fn attachment(format: ImageFormat, bytes: &[u8]) -> Image {
    Image { mime: format.to_mime_type().into(), base64: base64::engine::general_purpose::STANDARD.encode(bytes) }
}
