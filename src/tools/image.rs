//! Pictures for a model that can see.

use std::path::Path;

use base64::Engine;

use super::ToolError;
use crate::protocol::Image;
use crate::provider::Capabilities;
use crate::workspace::read_limited;

pub fn is_image(path: &Path) -> bool {
    image::ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
}

/// Blocking. Refuses for a model without vision.
pub fn load(path: &Path, capabilities: &Capabilities) -> Result<Image, ToolError> {
    let bytes = read_limited(path, 20 << 20).map_err(|error| ToolError::new(format!("{}: {error}", path.display())))?;
    from_bytes(&bytes, capabilities)
}

/// Blocking. Refuses for a model without vision.
pub fn from_bytes(bytes: &[u8], capabilities: &Capabilities) -> Result<Image, ToolError> {
    if !capabilities.images {
        return Err(ToolError::new("This model can't see images. Switch to one that can with /model."));
    }
    let format = image::guess_format(bytes).map_err(|error| ToolError::new(error.to_string()))?;
    Ok(Image { mime: format.to_mime_type().into(), base64: base64::engine::general_purpose::STANDARD.encode(bytes) })
}
