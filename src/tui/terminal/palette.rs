//! Turns styles into the codes that this terminal can show.
//!
//! Views use the terminal's own sixteen colours, which suit any theme. Their backgrounds are only
//! wishes: each becomes a soft tint once the terminal's background is known.

use ratatui::style::{Color, Modifier, Style};

use crate::config::Environment;

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    None,
    Sixteen,
    Indexed,
    True,
}

/// How many colours the terminal has, and whether its background is light, if that is known.
#[derive(Clone, Copy)]
pub struct Palette {
    depth: Depth,
    pub is_light: Option<bool>,
}

/// A colour as one of the 256, and exactly.
struct Tint(u8, u32);

impl Palette {
    /// Guesses from `TERM`, `COLORTERM`, `NO_COLOR` and `COLORFGBG`.
    pub fn detect(environment: &Environment) -> Self {
        let term = environment.get("TERM").unwrap_or_default();
        let depth = match environment.get("COLORTERM") {
            _ if environment.get("NO_COLOR").is_some() || term.starts_with("vt") => Depth::None,
            Some("truecolor" | "24bit") => Depth::True,
            // Its consoles set no TERM, and all have these colours.
            _ if term.contains("256") || crate::platform::SYSTEM.is_windows => Depth::Indexed,
            _ => Depth::Sixteen,
        };
        let background = environment.get("COLORFGBG").and_then(|pair| pair.rsplit(';').next()?.parse::<u8>().ok());
        Self { depth, is_light: background.map(|colour| matches!(colour, 7 | 9..=15)) }
    }

    /// Whether the terminal has the 256 or more colours that a soft background needs.
    pub fn can_tint(self) -> bool {
        matches!(self.depth, Depth::Indexed | Depth::True)
    }

    /// The whole sequence for a style, from a reset.
    pub fn codes(self, style: Style) -> String {
        let tint = style.bg.and_then(|wish| self.tint(wish));
        let mut modifiers = style.add_modifier;
        if tint.is_none() && matches!(style.bg, Some(Color::LightRed | Color::LightGreen)) {
            modifiers |= Modifier::REVERSED;
        }
        let known = [
            (Modifier::BOLD, ";1"),
            (Modifier::DIM, ";2"),
            (Modifier::ITALIC, ";3"),
            (Modifier::UNDERLINED, ";4"),
            (Modifier::REVERSED, ";7"),
            (Modifier::CROSSED_OUT, ";9"),
        ];
        let modifiers: String = known.iter().filter(|(flag, _)| modifiers.contains(*flag)).map(|pair| pair.1).collect();
        // Red on a red tint is hard to read, and the tint says it already.
        let is_said = tint.is_some() && style.bg != Some(Color::DarkGray);
        let foreground = match style.fg {
            Some(colour) if !is_said => self.foreground(colour),
            _ => "",
        };
        let background = match tint {
            Some(Tint(_, rgb)) if self.depth == Depth::True => {
                let [_, red, green, blue] = rgb.to_be_bytes();
                format!(";48;2;{red};{green};{blue}")
            }
            Some(Tint(index, _)) => format!(";48;5;{index}"),
            None => String::new(),
        };
        format!("\x1b[0{modifiers}{foreground}{background}m")
    }

    fn foreground(self, colour: Color) -> &'static str {
        let is_light = self.can_tint() && self.is_light == Some(true);
        match colour {
            _ if self.depth == Depth::None => "",
            Color::Yellow if is_light => ";38;5;130",
            Color::Cyan if is_light => ";38;5;30",
            Color::Red => ";31",
            Color::Green => ";32",
            Color::Yellow => ";33",
            Color::Blue => ";34",
            Color::Magenta => ";35",
            Color::Cyan => ";36",
            _ => "",
        }
    }

    fn tint(self, wish: Color) -> Option<Tint> {
        let (dark, light) = match wish {
            Color::Green => (Tint(22, 0x17_33_22), Tint(194, 0xe0_f7_e4)),
            Color::LightGreen => (Tint(28, 0x24_66_3a), Tint(157, 0xa6_e9_b5)),
            Color::Red => (Tint(52, 0x3f_1e_22), Tint(224, 0xff_e9_e7)),
            Color::LightRed => (Tint(88, 0x80_2c_33), Tint(217, 0xff_bd_b9)),
            Color::DarkGray => (Tint(236, 0x2b_2e_36), Tint(255, 0xee_ef_f2)),
            _ => return None,
        };
        if !self.can_tint() {
            return None;
        }
        self.is_light.map(|is_light| if is_light { light } else { dark })
    }
}
