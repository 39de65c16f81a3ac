package dev.phin.gradle;

import dev.phin.check.Invocation;
import java.util.ArrayList;
import java.util.List;
import org.gradle.api.DefaultTask;
import org.gradle.api.GradleException;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Property;
import org.gradle.api.tasks.Classpath;
import org.gradle.api.tasks.IgnoreEmptyDirectories;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.SkipWhenEmpty;
import org.gradle.api.tasks.TaskAction;
import org.gradle.api.tasks.options.Option;
import org.gradle.work.DisableCachingByDefault;

/** Hands phin one source set's class path, its dependency graph and the toolchain's JDK. */
@DisableCachingByDefault(because = "the verdict also depends on the version of phin")
public abstract class PhinCheck extends DefaultTask {
    /** The phin program, by its path or by a name on PATH. */
    @Internal
    public abstract Property<String> getExecutable();

    /** The main class, if a dependency has it. All of the project's own classes are entry points in any case. */
    @Internal
    public abstract Property<String> getMainClass();

    /** A file of known errors, which do not fail the build. */
    @Internal
    public abstract RegularFileProperty getBaseline();

    @Internal
    @Option(option = "write-baseline", description = "Lists today's errors in the baseline, and passes.")
    public abstract Property<Boolean> getWriteBaseline();

    /** More arguments for {@code phin check}. */
    @Internal
    public abstract ListProperty<String> getArguments();

    @InputFiles
    @SkipWhenEmpty
    @IgnoreEmptyDirectories
    @Classpath
    public abstract ConfigurableFileCollection getClasses();

    @Classpath
    public abstract ConfigurableFileCollection getClassPath();

    /** The lines of the file that {@code --dependencies} names. */
    @Internal
    public abstract ListProperty<String> getDependencies();

    @Internal
    public abstract DirectoryProperty getJdk();

    @Internal
    public abstract RegularFileProperty getBuildFile();

    @Internal
    public abstract DirectoryProperty getProjectFolder();

    @TaskAction
    public void check() {
        boolean writes = getWriteBaseline().getOrElse(false);
        if (writes && !getBaseline().isPresent()) {
            throw new GradleException("--write-baseline needs a file: set `baseline`.");
        }
        List<String> output = new ArrayList<>();
        String failure = new Invocation()
                .classPath(new ArrayList<>(getClassPath().getFiles()))
                .option("--jdk", getJdk().get())
                .option("--build-file", getBuildFile().getOrNull())
                .option("--main", getMainClass().getOrNull())
                .option(writes ? "--write-baseline" : "--baseline", getBaseline().getOrNull())
                .arguments(getArguments().get())
                .run(getExecutable().get(), getProjectFolder().get().getAsFile(), getTemporaryDir().toPath(),
                        getDependencies().get(), output::add);
        if (failure != null) {
            getLogger().error("{}", String.join("\n", output));
            throw new GradleException(failure);
        }
        getLogger().lifecycle("{}", String.join("\n", output));
    }
}
