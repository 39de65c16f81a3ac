use std::process::Command;

use phin_classpath::{Application, Delegation, Packaging};

use crate::support::{MANIFEST, Scratch, jar, modular_jdks, short_names, text};

fn library() -> Vec<u8> {
    jar(&[("lib/Tool.class", b"tool")])
}

#[test]
fn a_war_reads_the_same_packed_and_unpacked() {
    let scratch = Scratch::new();
    scratch.write("shop/WEB-INF/classes/acme/Cart.class", "cart");
    scratch.write("shop/WEB-INF/lib/tool.jar", library());
    scratch.write("shop/WEB-INF/lib/broken.jar", "<html>");
    // The JDK's tool deflates the libraries, as real wars have them.
    let mut pack = Command::new(modular_jdks()[0].tool("jar"));
    assert!(pack.args(["cf", "../shop.war", "."]).current_dir(scratch.path("shop")).status().unwrap().success());

    for name in ["shop", "shop.war"] {
        let war = Application::open(scratch.path(name), 17).unwrap();
        let [loader] = &war.loaders[..] else { panic!("{war:?}") };
        assert_eq!((war.layout, loader.delegation), (Packaging::War, Delegation::ChildFirst));
        assert_eq!(short_names(&loader.class_path), ["classes", "tool.jar"]);
        assert_eq!(loader.class_path.sources[0].class_names().unwrap(), ["acme/Cart"]);
        assert_eq!(text(&loader.class_path.sources[1], "lib/Tool").unwrap(), "tool");
        assert!(loader.class_path.errors[0].to_string().contains("broken.jar: not a readable jar"));
    }
}

#[test]
fn a_spring_boot_jar_runs_below_its_launcher_in_index_order() {
    let scratch = Scratch::new();
    let bytes = jar(&[
        (MANIFEST, b"Main-Class: boot.Launcher\nStart-Class: acme.App\n"),
        ("boot/Launcher.class", b"launcher"),
        ("BOOT-INF/classes/acme/App.class", b"app"),
        ("BOOT-INF/lib/a.jar", &library()),
        ("BOOT-INF/lib/b.jar", &library()),
        ("BOOT-INF/classpath.idx", b"- \"BOOT-INF/lib/b.jar\"\r\n- \"BOOT-INF/lib/a.jar\"\r\n"),
    ]);
    let app = Application::open(scratch.write("app.jar", bytes), 17).unwrap();
    assert_eq!((app.layout, app.main_class.as_deref()), (Packaging::SpringBoot, Some("acme.App")));
    assert_eq!(app.class_path.sources[0].class_names().unwrap(), ["boot/Launcher"]);
    assert_eq!(short_names(&app.loaders[0].class_path), ["classes", "b.jar", "a.jar"]);
    assert!(app.loaders[0].class_path.sources[1].name().ends_with("app.jar!/BOOT-INF/lib/b.jar"));
}

#[test]
fn an_ear_gives_each_war_a_loader_below_the_shared_one() {
    let scratch = Scratch::new();
    let war = jar(&[("WEB-INF/lib/tool.jar", &library())]);
    let descriptor = b"<application xmlns='urn:ee'><library-directory>shared</library-directory>
        <module><web><web-uri>web/admin.war</web-uri></web></module></application>";
    let bytes = jar(&[
        ("META-INF/application.xml", descriptor),
        ("beans.jar", &library()),
        ("shared/tool.jar", &library()),
        ("lib/unused.jar", &library()),
        ("shop.war", &war),
        ("web/admin.war", &war),
    ]);
    let ear = Application::open(scratch.write("all.ear", bytes), 17).unwrap();
    assert_eq!(ear.layout, Packaging::Ear);
    assert_eq!(ear.loaders.iter().map(|loader| loader.parent).collect::<Vec<_>>(), [None, Some(0), Some(0)]);
    assert_eq!(
        (short_names(&ear.loaders[0].class_path), ear.loaders[0].own_sources.len()),
        (vec!["beans.jar", "tool.jar"], 1)
    );
    assert_eq!(text(&ear.loaders[2].class_path.sources[1], "lib/Tool").unwrap(), "tool");
}
