package dev.phin.maven;

import java.io.File;
import java.util.Collections;
import java.util.List;
import org.apache.maven.artifact.Artifact;
import org.apache.maven.plugins.annotations.LifecyclePhase;
import org.apache.maven.plugins.annotations.Mojo;
import org.apache.maven.plugins.annotations.Parameter;
import org.apache.maven.plugins.annotations.ResolutionScope;

/** Checks the project's classes with the dependencies that they run with. */
@Mojo(
        name = "check",
        defaultPhase = LifecyclePhase.VERIFY,
        requiresDependencyResolution = ResolutionScope.COMPILE_PLUS_RUNTIME,
        threadSafe = true)
public class CheckMojo extends AbstractCheckMojo {
    /** Whether a container supplies the scope provided. By default it does for every packaging but jar. */
    @Parameter(property = "phin.includeProvided")
    private Boolean includeProvided;

    @Override
    protected List<File> classFolders() {
        return Collections.singletonList(new File(project.getBuild().getOutputDirectory()));
    }

    @Override
    protected boolean includes(Artifact artifact) {
        boolean hasContainer = includeProvided == null ? !project.getPackaging().equals("jar") : includeProvided;
        String scope = artifact.getScope();
        return !scope.equals(Artifact.SCOPE_TEST) && (hasContainer || !scope.equals(Artifact.SCOPE_PROVIDED));
    }
}
