//! Images by `@path` and `read_file`.

use base64::Engine;
use image::{DynamicImage, ImageFormat, RgbImage};

use super::*;

fn noise(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut bytes = std::io::Cursor::new(Vec::new());
    let picture = RgbImage::from_fn(width, height, |_, _| [random.u8(..), random.u8(..), random.u8(..)].into());
    picture.write_to(&mut bytes, format).expect("an encoded image");
    bytes.into_inner()
}

/// The type, size in bytes and picture of each image in a message.
fn images_in(message: &Value) -> Vec<(String, usize, DynamicImage)> {
    let urls = message["content"].as_array().into_iter().flatten().filter_map(|part| part["image_url"]["url"].as_str());
    let decode = |url: &str| {
        let (kind, data) = url.split_once(";base64,").expect("a data URL");
        let bytes = base64::engine::general_purpose::STANDARD.decode(data).expect("base64");
        (kind.to_string(), bytes.len(), image::load_from_memory(&bytes).expect("an image"))
    };
    urls.map(decode).collect()
}

#[test]
fn an_attached_image_is_scaled_to_the_vendors_limits() {
    let model = Model::script([say("noise")]);
    let scratch = user_of("kimi", &model.url, json!({"imageSide": 100, "imageBytes": 4000}))
        .with_file("截图.PNG", noise(300, 150, ImageFormat::Png));
    scratch.run(&["-p", "看看@截图.PNG是什么"]).ok();
    let (kind, bytes, picture) = images_in(model.last().messages().last().unwrap()).remove(0);
    assert_eq!(kind, "data:image/jpeg");
    assert!(bytes <= 4000 && picture.width() <= 100 && picture.width().abs_diff(2 * picture.height()) <= 2);
}

#[test]
fn images_that_tools_read_follow_the_results_and_are_left_out_for_a_blind_model() {
    let model = Model::script([calls([read("a.gif"), read("b.png")]), say("two"), say("blind")]);
    let scratch = user_of("deepseek", &model.url, json!({}))
        .with_file("a.gif", noise(8, 8, ImageFormat::Gif))
        .with_file("b.png", noise(8, 8, ImageFormat::Jpeg));
    scratch.run(&["-p", "look"]).ok();
    let last = model.last().messages().last().unwrap().clone();
    let kinds: Vec<_> = images_in(&last).into_iter().map(|(kind, ..)| kind).collect();
    assert_eq!(last["role"], "user");
    assert_eq!(kinds, ["data:image/png", "data:image/jpeg"]);

    scratch.run(&["-c", "-m", "deepseek-v4-pro", "-p", "and now?"]).ok();
    assert_lacks(&model.last().0.to_string(), "image_url");
    assert_has(&model.last().results()[0], "cannot see images");
}

#[test]
fn an_image_that_cannot_be_used_is_refused_before_anything_is_sent() {
    let (model, whole) = (Model::script([]), noise(20, 20, ImageFormat::Png));
    let mut vast = noise(8, 8, ImageFormat::Gif);
    vast[6..10].fill(0xff);
    let scratch = user_of("glm", &model.url, json!({}))
        .with_file("a.png", &whole)
        .with_file("cut.png", &whole[..whole.len() / 2])
        .with_file("vast.gif", vast);
    assert_has(&scratch.run(&["-p", "@a.png"]).exits(1).stderr, "can't see images");
    assert_has(&scratch.run(&["-m", "glm-5.4", "-p", "@cut.png"]).exits(1).stderr, "damaged");
    assert_has(&scratch.run(&["-m", "glm-5.4", "-p", "@vast.gif"]).exits(1).stderr, "50 megapixels");
    assert!(model.requests().is_empty());
}

#[test]
fn the_other_paiclis_way_to_attach_an_image_works() {
    let model = Model::answering(|_| say("noise"));
    let picture = noise(20, 20, ImageFormat::Png);
    let scratch = user_of("kimi", &model.url, json!({})).with_file("a.png", &picture).with_file("b c.png", &picture);
    let as_url = format!("@image:file://{}/b%20c.png", scratch.work.display());
    for text in ["看看@image:a.png。", "@image：./a.png", "@image:<b c.png>", &as_url] {
        scratch.run(&["-p", text]).ok();
        assert_eq!(images_in(model.last().messages().last().unwrap()).len(), 1, "{text}");
    }
    assert_has(&scratch.run(&["-p", "@image:gone"]).ok().stderr, "no such file");
    assert_has(&scratch.run(&["-p", &format!("@image:{}/a.png", model.url)]).ok().stderr, "Download it");
}
