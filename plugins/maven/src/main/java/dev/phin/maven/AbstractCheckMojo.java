package dev.phin.maven;

import dev.phin.check.Invocation;
import java.io.File;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import javax.inject.Inject;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.plugin.AbstractMojo;
import org.apache.maven.plugin.MojoFailureException;
import org.apache.maven.plugins.annotations.Parameter;
import org.apache.maven.project.MavenProject;
import org.apache.maven.toolchain.Toolchain;
import org.apache.maven.toolchain.ToolchainManager;

/** Hands phin one scope's class path, its dependency graph and the toolchain's JDK. */
abstract class AbstractCheckMojo extends AbstractMojo {
    /** The phin program, by its path or by a name on PATH. */
    @Parameter(property = "phin.executable", defaultValue = "phin")
    private String executable;

    /** The main class, if a dependency has it. All of the project's own classes are entry points in any case. */
    @Parameter(property = "phin.mainClass")
    private String mainClass;

    /** A file of known errors, which do not fail the build. */
    @Parameter(property = "phin.baseline")
    private File baseline;

    /** Whether to list today's errors in the baseline, and pass. */
    @Parameter(property = "phin.writeBaseline", defaultValue = "false")
    private boolean writeBaseline;

    /** More arguments for phin check. */
    @Parameter(property = "phin.arguments")
    private List<String> arguments = new ArrayList<>();

    /** Whether to do nothing. */
    @Parameter(property = "phin.skip", defaultValue = "false")
    private boolean skip;

    @Parameter(defaultValue = "${project}", readonly = true)
    protected MavenProject project;

    @Parameter(defaultValue = "${session}", readonly = true)
    private MavenSession session;

    @Inject
    private ToolchainManager toolchains;

    /** The project's own class folders. Without the first there is nothing to check. */
    protected abstract List<File> classFolders();

    protected abstract boolean includes(Artifact artifact);

    @Override
    public void execute() throws MojoFailureException {
        List<File> classPath = new ArrayList<>(classFolders());
        if (skip || !classPath.get(0).isDirectory()) {
            getLog().info(skip ? "The check is skipped." : "There are no classes in " + classPath.get(0));
            return;
        }
        if (writeBaseline && baseline == null) {
            throw new MojoFailureException("writeBaseline needs a file: set `baseline`.");
        }
        Path scratch = Paths.get(project.getBuild().getDirectory(), "phin", classPath.get(0).getName());
        List<String> dependencies = new ArrayList<>();
        for (Artifact artifact : project.getArtifacts()) {
            if (artifact.getArtifactHandler().isAddedToClasspath() && includes(artifact)) {
                classPath.add(artifact.getFile());
                dependencies.add(Invocation.dependency(artifact.getFile(), trail(artifact)));
            }
        }
        List<String> output = new ArrayList<>();
        String failure = new Invocation()
                .classPath(classPath)
                .option("--jdk", jdk())
                .option("--build-file", project.getFile())
                .option("--main", mainClass)
                .option(writeBaseline ? "--write-baseline" : "--baseline", baseline)
                .arguments(arguments)
                .run(executable, project.getBasedir(), scratch, dependencies, output::add);
        if (failure == null) {
            output.forEach(getLog()::info);
            return;
        }
        output.forEach(getLog()::error);
        throw new MojoFailureException(failure);
    }

    /** Maven's own trail starts at the project, and has each artifact's type and classifier before its version. */
    private static List<String> trail(Artifact artifact) {
        return artifact.getDependencyTrail().stream()
                .skip(1)
                .map(id -> id.split(":"))
                .map(parts -> parts[0] + ":" + parts[1] + ":" + parts[parts.length - 1])
                .collect(Collectors.toList());
    }

    private String jdk() {
        Toolchain toolchain = toolchains.getToolchainFromBuildContext("jdk", session);
        String java = toolchain == null ? null : toolchain.findTool("java");
        return java == null ? System.getProperty("java.home") : new File(java).getParentFile().getParent();
    }
}
