package dev.phin.maven;

import java.io.File;
import java.util.Arrays;
import java.util.List;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.model.Build;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.ResolutionScope;

/** Checks the project's tests with their dependencies, before they run. */
@Mojo(
        name = "check-tests",
        defaultPhase = LifecyclePhase.PROCESS_TEST_CLASSES,
        requiresDependencyResolution = ResolutionScope.TEST,
        threadSafe = true)
public class CheckTestsMojo extends AbstractCheckMojo {
    @Override
    protected List<File> classFolders() {
        Build build = project.getBuild();
        return Arrays.asList(new File(build.getTestOutputDirectory()), new File(build.getOutputDirectory()));
    }

    @Override
    protected boolean includes(Artifact artifact) {
        return true;
    }
}
