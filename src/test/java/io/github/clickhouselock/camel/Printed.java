package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.apache.camel.builder.RouteBuilder;

/** Finds the blocks that the manual prints, and compiles them. */
final class Printed {
    private static final String IMPORTS = """
            import io.github.clickhouselock.*;
            import io.github.clickhouselock.camel.*;
            import io.github.clickhouselock.load.*;
            import java.nio.file.Path;
            import java.time.*;
            import org.apache.camel.LoggingLevel;
            """;

    private Printed() {}

    /** The first block in this language after the heading. */
    static String block(String page, String heading, String language) throws IOException {
        String text = Files.readString(Path.of(page));
        assertThat(text).contains("# " + heading);
        Matcher block = Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL)
                .matcher(text);
        assertThat(block.find(text.indexOf("# " + heading))).isTrue();
        return block.group(1);
    }

    /** Compiles the body of a {@code configure} method into the folder, as the class {@code Routes}. */
    static Path compileRoutes(Path folder, String body) throws IOException {
        return compile(
                folder,
                "Routes",
                IMPORTS + "public class Routes extends org.apache.camel.builder.RouteBuilder {"
                        + " public void configure() throws Exception {\n" + body + "\n} }");
    }

    static Path compile(Path folder, String name, String source) throws IOException {
        Path file = Files.writeString(folder.resolve(name + ".java"), source);
        int status = ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-cp", System.getProperty("java.class.path"), file.toString());
        assertThat(status).as("the compiler's exit status").isZero();
        return folder;
    }

    /** The class loader stays open, because it reads only a folder, and the routes need it for as long as they run. */
    static RouteBuilder routes(Path folder, String name) throws IOException, ReflectiveOperationException {
        return new URLClassLoader(new URL[] {folder.toUri().toURL()}, Printed.class.getClassLoader())
                .loadClass(name)
                .asSubclass(RouteBuilder.class)
                .getConstructor()
                .newInstance();
    }
}
