package dev.phin.gradle;

import dev.phin.check.Invocation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.artifacts.ResolvableDependencies;
import org.gradle.api.artifacts.component.ComponentIdentifier;
import org.gradle.api.artifacts.result.DependencyResult;
import org.gradle.api.artifacts.result.ResolvedArtifactResult;
import org.gradle.api.artifacts.result.ResolvedComponentResult;
import org.gradle.api.artifacts.result.ResolvedDependencyResult;
import org.gradle.api.plugins.JavaPlugin;
import org.gradle.api.plugins.JavaPluginExtension;
import org.gradle.api.tasks.SourceSet;
import org.gradle.jvm.toolchain.JavaToolchainService;

/** Adds the tasks {@code phinCheck} and {@code phinCheckTests}, on which {@code check} depends. */
public class PhinPlugin implements Plugin<Project> {
    @Override
    public void apply(Project project) {
        project.getPluginManager().apply(JavaPlugin.class);
        register(project, "phinCheck", SourceSet.MAIN_SOURCE_SET_NAME);
        register(project, "phinCheckTests", SourceSet.TEST_SOURCE_SET_NAME);
    }

    private static void register(Project project, String name, String sourceSet) {
        JavaPluginExtension java = project.getExtensions().getByType(JavaPluginExtension.class);
        JavaToolchainService toolchains = project.getExtensions().getByType(JavaToolchainService.class);
        project.getTasks().register(name, PhinCheck.class, task -> {
            SourceSet sources = java.getSourceSets().getByName(sourceSet);
            ResolvableDependencies graph =
                    project.getConfigurations().getByName(sources.getRuntimeClasspathConfigurationName()).getIncoming();
            task.setGroup("verification");
            task.setDescription("Finds the linkage errors on the " + sourceSet + " class path.");
            task.getExecutable().convention(project.getProviders().gradleProperty("phin.executable").orElse("phin"));
            task.getClasses().from(sources.getOutput().getClassesDirs());
            task.getClassPath().from(sources.getRuntimeClasspath());
            task.getDependencies().set(graph.getArtifacts().getResolvedArtifacts()
                    .zip(graph.getResolutionResult().getRootComponent(), PhinPlugin::dependencies));
            task.getJdk().convention(toolchains.launcherFor(java.getToolchain()).map(it -> it.getMetadata().getInstallationPath()));
            task.getBuildFile().fileValue(project.getBuildFile());
            task.getProjectFolder().set(project.getProjectDir());
        });
        project.getTasks().named("check", check -> check.dependsOn(name));
    }

    /** For each jar, the shortest way to it from the project. */
    private static List<String> dependencies(Set<ResolvedArtifactResult> artifacts, ResolvedComponentResult root) {
        Map<ComponentIdentifier, List<String>> trails = new HashMap<>();
        trails.put(root.getId(), Collections.emptyList());
        Deque<ResolvedComponentResult> pending = new ArrayDeque<>(Collections.singleton(root));
        while (!pending.isEmpty()) {
            ResolvedComponentResult parent = pending.remove();
            for (DependencyResult dependency : parent.getDependencies()) {
                if (dependency instanceof ResolvedDependencyResult && !dependency.isConstraint()) {
                    ResolvedComponentResult child = ((ResolvedDependencyResult) dependency).getSelected();
                    List<String> trail = new ArrayList<>(trails.get(parent.getId()));
                    trail.add(String.valueOf(child.getModuleVersion()));
                    if (trails.putIfAbsent(child.getId(), trail) == null) {
                        pending.add(child);
                    }
                }
            }
        }
        List<String> lines = new ArrayList<>();
        for (ResolvedArtifactResult artifact : artifacts) {
            List<String> trail = trails.get(artifact.getId().getComponentIdentifier());
            if (trail != null && !trail.isEmpty()) {
                lines.add(Invocation.dependency(artifact.getFile(), trail));
            }
        }
        return lines;
    }
}
