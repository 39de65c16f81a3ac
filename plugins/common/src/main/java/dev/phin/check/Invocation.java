package dev.phin.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** One run of {@code phin check}. Its arguments go through a file, because a class path outgrows a command line. */
public final class Invocation {
    private final List<String> arguments = new ArrayList<>();

    /** A line of the file that {@code --dependencies} names. The trail ends with the jar's own coordinates. */
    public static String dependency(File jar, List<String> trail) {
        return jar + "\t" + String.join("\t", trail);
    }

    /** Adds an option, unless its value is null. */
    public Invocation option(String name, Object value) {
        if (value != null) {
            arguments.add(name + "=" + value);
        }
        return this;
    }

    public Invocation arguments(List<String> more) {
        arguments.addAll(more);
        return this;
    }

    /** Build tools list folders that they have had no reason to create. */
    public Invocation classPath(List<File> entries) {
        List<String> present = entries.stream().filter(File::exists).map(File::getPath).collect(Collectors.toList());
        return option("--class-path", String.join(File.pathSeparator, present));
    }

    /**
     * Runs phin in the folder {@code project}, and gives each line that it prints to {@code log}.
     *
     * @param scratch a folder for the files that phin is given
     * @return why the build must fail, or null if it need not
     */
    public String run(String executable, File project, Path scratch, List<String> dependencies, Consumer<String> log) {
        try {
            Files.createDirectories(scratch);
            option("--dependencies", Files.write(scratch.resolve("dependencies.txt"), dependencies));
            List<String> quoted = arguments.stream().map(Invocation::quote).collect(Collectors.toList());
            Path file = Files.write(scratch.resolve("arguments.txt"), quoted);
            Process process =
                    new ProcessBuilder(executable, "check", "@" + file).directory(project).redirectErrorStream(true).start();
            try (BufferedReader output = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
                output.lines().forEach(log);
            }
            int status = process.waitFor();
            return status == 0 ? null : status == 1 ? "phin has found linkage errors." : "phin could not check everything.";
        } catch (IOException e) {
            return "phin could not be run. Put it on PATH, or set the plugin's `executable`: " + e.getMessage();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return "The check was interrupted.";
        }
    }

    private static String quote(String argument) {
        return '"' + argument.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n").replace("\r", "\\r") + '"';
    }
}
